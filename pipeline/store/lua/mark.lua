-- Notes that ladders have changed, under a number above any given before, even by a Redis since emptied.
-- KEYS: the changed ladders. ARGV: their names.
local now, last = redis.call('TIME'), redis.call('ZRANGE', KEYS[1], -1, -1, 'WITHSCORES')[2]
local number, marks = string.format('%.0f', math.max(now[1] * 1e6 + now[2], (last or 0) + 1)), {}
for at, name in ipairs(ARGV) do
  marks[2 * at - 1], marks[2 * at] = number, name
end
return redis.call('ZADD', KEYS[1], unpack(marks))
