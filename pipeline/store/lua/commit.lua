-- Writes to a ladder, only for the rater that holds its token. Returns 0 to any other.
-- KEYS: the head, then each key that is written.
-- ARGV: the token held, the next token, commands as MessagePack, spans, the spans' bytes, an outbox entry,
-- and 1 if the call only frees memory.
-- A command is its name, a key's place in KEYS, and its arguments. "OUTBOX" pushes the outbox entry.
-- The argument of "RENAME" or "COPY" is a place in KEYS too. Commands run before spans are written.
local token = redis.call('HGET', KEYS[1], 'token')
if token == ARGV[2] then
  return 1 -- the client sent this call twice
elseif token ~= ARGV[1] then
  return 0
end
local commands = cmsgpack.unpack(ARGV[3])

if ARGV[7] == '1' then
  redis.call('HDEL', KEYS[1], 'token') -- a full Redis lets a script that has begun with a deletion go on
end
-- Otherwise a full Redis refuses this first write, and no later one. A script that fails rolls nothing
-- back, so the mark stays, and the ladder is then refilled from Kafka.
redis.call('HSET', KEYS[1], 'torn', 1, 'token', '')

for _, command in ipairs(commands) do
  if command[1] == 'OUTBOX' then
    redis.call('RPUSH', KEYS[command[2]], ARGV[6])
  elseif command[1] == 'RENAME' or command[1] == 'COPY' then
    redis.call(command[1], KEYS[command[2]], KEYS[command[3]])
  else
    command[2] = KEYS[command[2]]
    redis.call(unpack(command))
  end
end
local spans, bytes, from = ARGV[4], ARGV[5], 1
for at = 1, #spans, 12 do
  local key, start, length = struct.unpack('<I4I4I4', spans, at)
  redis.call('SETRANGE', KEYS[key], string.format('%d', start), string.sub(bytes, from, from + length - 1))
  from = from + length
end
redis.call('HSET', KEYS[1], 'torn', 0, 'token', ARGV[2])
return 1
