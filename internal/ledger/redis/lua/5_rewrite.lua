-- The steps of an erasure.

function steps.logs(scope)
  local logs = call('HKEYS', prefix .. 'held:' .. scope)
  for _, agent in ipairs(call('HKEYS', prefix .. 'meanings:' .. scope)) do logs[#logs + 1] = agent end
  return logs
end

-- The reply is the next cursor, and then each key and its state.
function steps.scanStates(scope, agent, cursor)
  local scanned = call('HSCAN', holdOf('states', scope, agent), cursor, 'COUNT', 200)
  table.insert(scanned[2], 1, scanned[1])
  return scanned[2]
end

-- fours yields the texts that rewrite.go has packed, four at a time.
local function fours(packed)
  local at = 1
  return function()
    if at > #packed then return nil end
    local a, b, c, d
    a, b, c, d, at = struct.unpack('>I4c0I4c0I4c0I4c0', packed, at)
    return a, b, c, d
  end
end

-- The token, which is kept for ten minutes, tells a resend from a rewrite of what has changed.
function steps.rewrite(token, scope, agent, flusher, chunks, expected, change)
  local done = prefix .. 'rewritten:' .. token
  if call('EXISTS', done) == 1 then return end
  for _, txn in ipairs(call('LRANGE', sourceOf({scope = scope, collector = flusher, source = agent}), 0, -1)) do
    if call('HGET', batchKey(txn), 'state') == 'open' then return refuse('flushing') end
  end
  for id, taken in fours(chunks) do
    if call('HGET', chunkKey(id), 'taken') ~= taken then return refuse('changed') end
  end
  local states = holdOf('states', scope, agent)
  for key, newKey, records, data in fours(expected) do
    local state = call('HGET', states, key)
    if not state or struct.unpack('>d', state) ~= tonumber(records) or string.sub(state, 17) ~= data then return refuse('changed') end
    if newKey ~= key and call('HEXISTS', states, newKey) == 1 then return refuse('changed') end
  end

  for id, _, chunk, data in fours(chunks) do call('HSET', chunkKey(id), 'chunk', chunk, 'data', data) end
  changeState(scope, agent, change)
  call('SET', done, '', 'EX', 600)
end

function steps.replaceMark(scope, collector, source, was, new)
  local hasBatch = call('EXISTS', sourceOf({scope = scope, collector = collector, source = source})) == 1
  if not hasBatch and call('HGET', marksOf(scope, collector), source) == was then call('HSET', marksOf(scope, collector), source, new) end
end
