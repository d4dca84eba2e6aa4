-- Follows the `previous` links of a table's rows, until one leads out of the given pages.
-- Returns each row's number (32 bits) and bytes, or nothing if a page or the edition has gone.
-- KEYS: the head, the first row's page, then the pages before it, backwards.
-- ARGV: rows a page, bytes a row, the link's offset, the first row, the most rows, the edition.
if (redis.call('HGET', KEYS[1], 'edition') or '') ~= ARGV[6] then
  return false
end
local each, size, link, row = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3]), tonumber(ARGV[4])
local last, parts = math.floor(row / each), {}
while row >= 0 and #parts < tonumber(ARGV[5]) do
  local page, start = KEYS[2 + last - math.floor(row / each)], (row % each) * size
  if not page then
    break
  end
  local bytes = redis.call('GETRANGE', page, start, start + size - 1)
  if #bytes < size then
    return false
  end
  parts[#parts + 1] = struct.pack('<i4', row) .. bytes
  row = struct.unpack('<i4', bytes, link + 1)
end
return table.concat(parts)
