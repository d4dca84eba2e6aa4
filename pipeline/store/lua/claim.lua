-- Takes a ladder over, so that its last writer can write no more.
-- KEYS: the head, the retired generations. ARGV: the new token.
-- Returns the retired generations. None can become current again, since its writer has lost the token.
-- A full Redis lets a script that has begun with a deletion go on, and the retired may be what fills it.
redis.call('HDEL', KEYS[1], 'token')
redis.call('HSET', KEYS[1], 'token', ARGV[1])
return redis.call('HGETALL', KEYS[2])
