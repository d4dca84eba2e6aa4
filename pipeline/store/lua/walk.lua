-- Follows the `previous` links of a table's rows. Returns each row's number (32 bits) and bytes,
-- or nothing if a page has gone.
-- KEYS: the head, which shares the pages' slot.
-- ARGV: the start of the page keys, rows a page, bytes a row, the link's offset, the first row, the most rows.
local each, size, link, row = tonumber(ARGV[2]), tonumber(ARGV[3]), tonumber(ARGV[4]), tonumber(ARGV[5])
local parts = {}
while row >= 0 and #parts < tonumber(ARGV[6]) do
  local start = (row % each) * size
  local bytes = redis.call('GETRANGE', ARGV[1] .. math.floor(row / each), start, start + size - 1)
  if #bytes < size then
    return false
  end
  parts[#parts + 1] = struct.pack('<i4', row) .. bytes
  row = struct.unpack('<i4', bytes, link + 1)
end
return table.concat(parts)
