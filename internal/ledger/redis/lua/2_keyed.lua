-- What batches leave for later ones.
--
-- Keys:
--   chunk:ID                hash: scope, agent, records, taken, chunk (its description), data
--   staged:TXN              list of the IDs of the latest attempt's chunks that are in no log
--   log:SCOPE/AGENT         sorted set of IDs, in their own order
--   states:SCOPE/AGENT      hash: key -> its records and its due time, as doubles, and its data
--   open: and idle:SCOPE/AGENT  sorted sets of the keys with records and without, by due time
--   held:SCOPE              hash: agent -> records

local function chunkKey(id) return prefix .. 'chunk:' .. id end
local function stagedOf(txn) return prefix .. 'staged:' .. txn end
local function holdOf(kind, scope, agent) return prefix .. kind .. ':' .. scope .. '/' .. agent end
local function countHeld(scope, agent, records) call('HINCRBY', prefix .. 'held:' .. scope, agent, whole(records + 0)) end

local function dropStaged(txn)
  for _, id in ipairs(call('LRANGE', stagedOf(txn), 0, -1)) do call('UNLINK', chunkKey(id)) end
  call('DEL', stagedOf(txn))
end

local function logStaged(txn)
  local ids = call('LRANGE', stagedOf(txn), 0, -1)
  call('DEL', stagedOf(txn))
  for _, id in ipairs(ids) do
    local scope, agent, records = unpack(call('HMGET', chunkKey(id), 'scope', 'agent', 'records'))
    if agent == '' then
      call('RPUSH', stagedOf(txn), id)
    else
      call('ZADD', holdOf('log', scope, agent), 0, id)
      countHeld(scope, agent, records)
    end
  end
end

-- change is a run of changes: a letter, a name, two doubles and data, as keyed.go packs them.
local function changeState(scope, agent, change)
  local states, open, idle = holdOf('states', scope, agent), holdOf('open', scope, agent), holdOf('idle', scope, agent)
  local at, gained = 1, 0
  while at <= #change do
    local kind, name, records, due, data
    kind, name, records, due, data, at = struct.unpack('>c1I4c0ddI4c0', change, at)
    if kind == 'c' then
      local all, taken = unpack(call('HMGET', chunkKey(name), 'records', 'taken'))
      gained = gained - (records - taken)
      if records == tonumber(all) then
        call('UNLINK', chunkKey(name))
        call('ZREM', holdOf('log', scope, agent), name)
      else
        call('HSET', chunkKey(name), 'taken', whole(records), 'chunk', data)
      end
    else
      local old = call('HGET', states, name)
      if old then
        local had = struct.unpack('>d', old)
        gained = gained - had
        call('ZREM', had > 0 and open or idle, name)
      end
      if kind == 'k' then
        gained = gained + records
        call('HSET', states, name, struct.pack('>dd', records, due) .. data)
        call('ZADD', records > 0 and open or idle, whole(due), name)
      else
        call('HDEL', states, name)
      end
    end
  end
  if gained ~= 0 then countHeld(scope, agent, gained) end
end

function steps.hold(txn, attempt, id, scope, agent, records, chunk, data)
  if not holds(load(txn), attempt) then return refuse('fenced') end
  if call('HSET', chunkKey(id), 'scope', scope, 'agent', agent, 'records', records, 'taken', 0, 'chunk', chunk, 'data', data) > 0 then
    call('RPUSH', stagedOf(txn), id)
  end
end

function steps.chunks(scope, agent, limit)
  local all = call('ZRANGE', holdOf('log', scope, agent), 0, limit - 1)
  for i, id in ipairs(all) do all[i] = call('HGET', chunkKey(id), 'chunk') end
  return all
end

function steps.chunkData(id) return call('HGET', chunkKey(id), 'data') or refuse('no chunk') end

local function statesOf(scope, agent, keys)
  local flat = {}
  for _, key in ipairs(keys) do
    local state = call('HGET', holdOf('states', scope, agent), key)
    if state then flat[#flat + 1], flat[#flat + 2] = key, state end
  end
  return flat
end

function steps.states(scope, agent, ...) return statesOf(scope, agent, {...}) end

-- The reply is the next cursor, and then the keys.
function steps.stateKeys(scope, agent, pattern, cursor)
  local scanned = call('HSCAN', holdOf('states', scope, agent), cursor, 'MATCH', pattern, 'COUNT', 5000)
  local found = {scanned[1]}
  for i = 1, #scanned[2], 2 do found[#found + 1] = scanned[2][i] end
  return found
end

function steps.dueStates(scope, agent, open, due, skip, limit)
  return statesOf(scope, agent, call('ZRANGEBYSCORE', holdOf(open == '1' and 'open' or 'idle', scope, agent), '-inf', due, 'LIMIT', skip, limit))
end

function steps.held(scope) return call('HGETALL', prefix .. 'held:' .. scope) end
