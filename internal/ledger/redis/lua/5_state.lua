-- The steps that guard state as a whole.
function steps.identity() return call('HGET', prefix .. 'identity', 'last_txn') end

-- Agents and their meanings follow. It returns an agent and its old meaning, to refuse.
function steps.declareState(scope, force, ...)
  local key, given, meanings = prefix .. 'meanings:' .. scope, {...}, {}
  for i = 1, #given, 2 do meanings[given[i]] = given[i + 1] end
  local agents = call('HKEYS', key)
  table.sort(agents)
  for _, agent in ipairs(agents) do
    local was = call('HGET', key, agent)
    local hasState = call('EXISTS', marksOf(scope, agent), keysOf(scope, agent) .. 'kept') > 0
    if hasState and was ~= meanings[agent] and force ~= '1' then return {agent, was} end
  end
  call('DEL', key)
  if #given > 0 then call('HSET', key, ...) end
  return {}
end
