-- Players' [id, name] pairs as one JSON array, or nothing if one has gone.
-- KEYS: the names. ARGV: row numbers, as MessagePack.
local names = redis.call('HMGET', KEYS[1], unpack(cmsgpack.unpack(ARGV[1])))
for at = 1, #names do
  if not names[at] then
    return false
  end
end
return '[' .. table.concat(names, ',') .. ']'
