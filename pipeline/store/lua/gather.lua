-- Reads spans of pages at one moment, or nothing if the history has been corrected.
-- KEYS: the head, then the pages. ARGV: the spans, the edition.
if (redis.call('HGET', KEYS[1], 'edition') or '') ~= ARGV[2] then
  return ''
end
local spans, parts = ARGV[1], {}
for at = 1, #spans, 12 do
  local key, start, length = struct.unpack('<I4I4I4', spans, at)
  parts[#parts + 1] = redis.call('GETRANGE', KEYS[key], start, start + length - 1)
end
return table.concat(parts)
