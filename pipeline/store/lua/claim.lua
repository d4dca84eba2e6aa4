-- Takes a ladder over, so that its last writer can write no more.
-- KEYS: the head, the retired generations. ARGV: the new token.
-- Returns the retired generations. None can become current again, since its writer has lost the token.
redis.call('HSET', KEYS[1], 'token', ARGV[1])
return redis.call('HGETALL', KEYS[2])
