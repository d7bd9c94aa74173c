-- The processor's steps.
function steps.keepShipment(txn, keep)
  if call('HGET', batchKey(txn), 'state') ~= 'open' then return refuse('stale') end
  set(txn, 'waiting_until', keep == '1' and whole(now + leaseTime) or 0)
  notify('txn', txn)
end

-- countCrash is ledger.Crashes.Add.
local function countCrash(txn, batch)
  local inBlock = batch.block == batch.death_block and tonumber(batch.deaths_in_block) or 0
  if batch.block ~= '0' then inBlock = inBlock + 1 end
  set(txn, 'deaths', (tonumber(batch.deaths) or 0) + 1, 'death_block', batch.block, 'deaths_in_block', inBlock)
end

-- The TxnIDs of the parts follow.
function steps.lease(token, holder, ...)
  local txns = {...}
  for _, txn in ipairs(txns) do
    if not load(txn) then return refuse('missing') end
  end
  for _, txn in ipairs(txns) do
    local batch = load(txn)
    if batch.state ~= 'open' then return refuse('stale') end
    if batch.lease_token ~= token and not vacate(txn, batch) then return refuse('busy') end
  end

  for i, txn in ipairs(txns) do
    local batch = load(txn)
    if batch.lease_token ~= token then
      if batch.running == '1' then countCrash(txn, batch) end
      set(txn, 'attempt', batch.attempt + 1, 'running', 1, 'block', 0, 'held_until', whole(now + leaseTime), 'lease_token', token, 'holder', holder)
      call('HDEL', batchKey(txn), 'failure', 'waiting_until')
    end
    txns[i] = view(txn)
  end
  return txns
end

function steps.renew(txn, attempt, block)
  local batch = load(txn)
  if not holds(batch, attempt) then return refuse('fenced') end
  if isAborted(batch.run) then return refuse('aborted') end
  set(txn, 'held_until', whole(now + leaseTime), 'block', block)
end

function steps.release(txn, attempt, failure)
  local batch = load(txn)
  if not batch or batch.attempt ~= attempt then return end
  endAttempt(txn, batch)
  set(txn, 'running', 0, 'failure', failure)
end

local streaks = prefix .. 'streaks'

local function isFenced(txn, attempt)
  local batch = load(txn)
  return not holds(batch, attempt) and not (batch and batch.attempt == attempt and batch.state ~= 'open')
end

local function mustAbort(txn, abortAfter)
  local batch, limit = load(txn), tonumber(abortAfter)
  return batch.state == 'open' and (isAborted(batch.run) or limit > 0 and (tonumber(call('HGET', streaks, batch.run)) or 0) >= limit)
end

-- rest is the claim on the next part, or empty. numbered lists the counter of each numbered output, and the number that it must pass.
local function commitPart(txn, _, abortAfter, effects, mark, done, rest, cancelled, change, numbered)
  local batch, limit = load(txn), tonumber(abortAfter)
  if batch.state ~= 'open' then return view(txn) end

  set(txn, 'state', 'committed', 'running', 0, 'effects', effects, 'done', done, 'committed_at', whole(now))
  if mark ~= '' then call('HSET', marksOf(batch.scope, batch.collector), batch.source, mark) end
  commitKeys(txn, batch)
  logStaged(txn)
  changeState(batch.scope, batch.source, change)
  if limit > 0 and cancelled ~= '1' then
    call('HDEL', streaks, batch.run)
  elseif limit > 0 and call('HINCRBY', streaks, batch.run, 1) == limit then
    set(txn, 'aborts', 1)
  end
  local sequences = cjson.decode(numbered)
  for i, output in ipairs(sequences) do
    local counters, counter, after = prefix .. 'sequences:' .. batch.scope, output[1], output[2]
    sequences[i] = whole(math.max(tonumber(call('HGET', counters, counter)) or 0, after) + 1)
    call('HSET', counters, counter, sequences[i])
  end
  set(txn, 'sequences', '[' .. table.concat(sequences, ',') .. ']')
  if rest ~= '' then
    local following = open(batch)
    set(following, 'claim', rest, 'run', batch.run, 'from_ecs', batch.from_ecs, 'waiting_until', whole(now + leaseTime))
    extendClaim(following, batch.scope)
    set(txn, 'next', following)
  end
  notify('txn', txn)
  return view(txn)
end

-- The arguments of commitPart follow, for each part.
function steps.commit(...)
  local args, width, views = {...}, 10, {}
  for at = 1, #args, width do
    if isFenced(args[at], args[at + 1]) then return refuse('fenced') end
  end
  for at = 1, #args, width do
    if mustAbort(args[at], args[at + 2]) then return refuse('aborted') end
  end
  for at = 1, #args, width do views[#views + 1] = commitPart(unpack(args, at, at + width - 1)) end
  return views
end

function steps.setPublication(txn, field, was, new)
  local state, stored = unpack(call('HMGET', batchKey(txn), 'state', field))
  if not state then return refuse('missing') end
  stored = stored or '{}'
  if state ~= 'committed' or (stored ~= was and stored ~= new) then return refuse('stale') end
  set(txn, field, new)
end

function steps.markPublished(txn)
  local state = call('HGET', batchKey(txn), 'state')
  if state == 'open' then return refuse('busy') end
  if state then set(txn, 'state', 'published') end
  notify('txn', txn)
end
