-- The processor's steps.
function steps.keepShipment(txn, keep)
  if call('HGET', batchKey(txn), 'state') ~= 'open' then return refuse('stale') end
  set(txn, 'waiting_until', keep == '1' and whole(now + leaseTime) or 0)
end

-- countDeath is ledger.Deaths.Add.
local function countDeath(txn, batch)
  local inBlock = batch.block == batch.death_block and tonumber(batch.deaths_in_block) or 0
  if batch.block ~= '0' then inBlock = inBlock + 1 end
  set(txn, 'deaths', (tonumber(batch.deaths) or 0) + 1, 'death_block', batch.block, 'deaths_in_block', inBlock)
end

function steps.lease(token, txn, holder)
  local batch = load(txn)
  if not batch then return refuse('missing') end
  if batch.state ~= 'open' then return refuse('stale') end
  if batch.lease_token == token then return view(txn) end
  if not vacate(txn, batch) then return refuse('busy') end

  if batch.running == '1' then countDeath(txn, batch) end
  set(txn, 'attempt', batch.attempt + 1, 'running', 1, 'block', 0, 'held_until', whole(now + leaseTime), 'lease_token', token, 'holder', holder)
  call('HDEL', batchKey(txn), 'failure', 'waiting_until')
  return view(txn)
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

-- rest is the claim of the next batch, or empty. The numbered things' agents follow.
function steps.commit(txn, attempt, effects, mark, done, rest, cancelled, abortAfter, closed, ...)
  local batch = load(txn)
  if batch and batch.attempt == attempt and batch.state ~= 'open' then return view(txn) end
  if not holds(batch, attempt) then return refuse('fenced') end
  if isAborted(batch.run) then return refuse('aborted') end
  local limit, streaks = tonumber(abortAfter), prefix .. 'streaks'
  if limit > 0 and (tonumber(call('HGET', streaks, batch.run)) or 0) >= limit then return refuse('aborted') end

  set(txn, 'state', 'committed', 'running', 0, 'effects', effects, 'done', done, 'committed_at', whole(now))
  if mark ~= '' then call('HSET', marksOf(batch.scope, batch.collector), batch.source, mark) end
  commitKeys(txn, batch)
  logStaged(txn)
  applyClosed(batch.scope, batch.source, closed)
  if limit > 0 and cancelled ~= '1' then
    call('HDEL', streaks, batch.run)
  elseif limit > 0 and call('HINCRBY', streaks, batch.run, 1) == limit then
    set(txn, 'aborts', 1)
  end
  local sequences = {...}
  for i, agent in ipairs(sequences) do sequences[i] = whole(call('HINCRBY', prefix .. 'sequences:' .. batch.scope, agent, 1)) end
  set(txn, 'sequences', '[' .. table.concat(sequences, ',') .. ']')
  if rest ~= '' then
    local following = open(batch)
    set(following, 'claim', rest, 'run', batch.run, 'from_ecs', batch.from_ecs, 'waiting_until', whole(now + leaseTime))
    extendClaim(following, batch.scope)
    set(txn, 'next', following)
  end
  return view(txn)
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
end
