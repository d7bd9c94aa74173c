-- The steps that guard state as a whole, and those of statuses.
function steps.identity() return call('HGET', prefix .. 'identity', 'last_txn') end

function steps.skipTo(last)
  if tonumber(last) > tonumber(steps.identity()) then call('HSET', prefix .. 'identity', 'last_txn', last) end
end

-- Agents and their meanings follow. It returns an agent and its old meaning, to refuse.
function steps.declareState(scope, force, ...)
  local key, given, meanings = prefix .. 'meanings:' .. scope, {...}, {}
  for i = 1, #given, 2 do meanings[given[i]] = given[i + 1] end
  local agents = call('HKEYS', key)
  table.sort(agents)
  local hasSeries = {}
  for _, counter in ipairs(call('HKEYS', prefix .. 'sequences:' .. scope)) do hasSeries[string.match(counter, '^(.*)/') or counter] = true end
  for _, agent in ipairs(agents) do
    local was = call('HGET', key, agent)
    local hasState = call('EXISTS', marksOf(scope, agent), keysOf(scope, agent) .. 'kept', holdOf('log', scope, agent), holdOf('states', scope, agent)) > 0
    if (hasState or hasSeries[agent]) and was ~= meanings[agent] and force ~= '1' then return {agent, was} end
  end
  call('DEL', key)
  if #given > 0 then call('HSET', key, ...) end
  return {}
end

local function moveKey(from, to)
  if call('EXISTS', from) == 1 then call('RENAME', from, to) end
end

local function moveAgent(from, to, agent)
  moveKey(marksOf(from, agent), marksOf(to, agent))
  for _, part in ipairs({'', 'open', 'kept', 'newest', 'slices', 'holds'}) do moveKey(keysOf(from, agent) .. part, keysOf(to, agent) .. part) end
  for _, kind in ipairs({'states', 'open', 'idle'}) do moveKey(holdOf(kind, from, agent), holdOf(kind, to, agent)) end
  local log = holdOf('log', to, agent)
  call('ZUNIONSTORE', log, 2, log, holdOf('log', from, agent))
  call('DEL', holdOf('log', from, agent))
  countHeld(to, agent, call('HGET', prefix .. 'held:' .. from, agent) or 0)
end

-- replayer is the collector of replays, which no workflow declares.
function steps.moveScope(from, to, replayer)
  local agents = {[replayer] = true}
  for _, kind in ipairs({'meanings:', 'held:'}) do
    for _, agent in ipairs(call('HKEYS', prefix .. kind .. from)) do agents[agent] = true end
  end
  for agent in pairs(agents) do moveAgent(from, to, agent) end
  call('DEL', prefix .. 'held:' .. from)
  for _, kind in ipairs({'meanings:', 'sequences:'}) do moveKey(prefix .. kind .. from, prefix .. kind .. to) end
  local limit = call('HGET', prefix .. 'limits', from)
  if limit then
    call('HSET', prefix .. 'limits', to, limit)
    call('HDEL', prefix .. 'limits', from)
  end
end

function steps.agents(scope) return call('HKEYS', prefix .. 'meanings:' .. scope) end

function steps.post(key, status, life) call('HSET', prefix .. 'board', key, struct.pack('>d', now + life) .. status) end

function steps.notices(start)
  local flat, found = call('HGETALL', prefix .. 'board'), {}
  for i = 1, #flat, 2 do
    if struct.unpack('>d', flat[i + 1]) <= now then
      call('HDEL', prefix .. 'board', flat[i])
    elseif string.sub(flat[i], 1, #start) == start then
      found[#found + 1], found[#found + 2] = flat[i], string.sub(flat[i + 1], 9)
    end
  end
  return found
end
