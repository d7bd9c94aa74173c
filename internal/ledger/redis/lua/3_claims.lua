-- The collector's steps.
local function marksOf(scope, collector) return prefix .. 'marks:' .. scope .. '/' .. collector end
local function sourceOf(b) return prefix .. 'source:' .. b.scope .. '/' .. b.collector .. '/' .. b.source end

local function queue(scope)
  return {call('ZCOUNT', claimsOf(scope), '(' .. whole(now), '+inf'), tonumber(call('HGET', prefix .. 'limits', scope)) or 0}
end

local function extendClaim(txn, scope) call('ZADD', claimsOf(scope), whole(now + leaseTime), txn) end

local function isFree(txn, batch)
  return not isClaimed(txn, batch.scope) and vacate(txn, batch)
end

local function open(b)
  local txn = whole(call('HINCRBY', prefix .. 'identity', 'last_txn', 1))
  set(txn, 'txn', txn, 'state', 'open', 'attempt', 0, 'scope', b.scope, 'collector', b.collector, 'source', b.source)
  call('ZADD', prefix .. 'batches:' .. b.scope, txn, txn)
  call('RPUSH', sourceOf(b), txn)
  return txn
end

-- token lets a step that is sent twice know its own claim.
local function grant(txn, scope, token)
  extendClaim(txn, scope)
  set(txn, 'claim_token', token)
  call('HDEL', batchKey(txn), 'failure')
  return view(txn)
end

function steps.claim(token, scope, collector, source, run, claim, seenMark, carried, fromECS)
  local wanted = {scope = scope, collector = collector, source = source}
  local txn = call('LINDEX', sourceOf(wanted), 0)
  if txn then
    local batch = load(txn)
    if batch.claim_token == token then return view(txn) end
    if batch.state ~= 'open' or not isFree(txn, batch) then return refuse('busy') end
  end
  if seenMark ~= '' and (call('HGET', marksOf(scope, collector), source) or 'null') ~= seenMark then return refuse('stale') end
  if carried ~= '1' and call('SISMEMBER', prefix .. 'closed', run) == 1 then return refuse('closed') end
  local size, limit = unpack(queue(scope))
  if limit > 0 and size >= limit then return refuse('full') end

  txn = txn or open(wanted)
  set(txn, 'claim', claim, 'run', run, 'from_ecs', fromECS)
  return grant(txn, scope, token)
end

function steps.reclaim(token, txn)
  local batch = load(txn)
  if not batch then return refuse('missing') end
  if batch.claim_token ~= token and not isFree(txn, batch) then return refuse('busy') end
  return grant(txn, batch.scope, token)
end

function steps.keepClaim(txn, keep)
  local scope = call('HGET', batchKey(txn), 'scope')
  if scope and keep == '1' then
    extendClaim(txn, scope)
  elseif scope then
    call('ZREM', claimsOf(scope), txn)
    notify('queue', scope)
  end
end

function steps.forget(txn)
  local batch = load(txn)
  if not batch then return end
  if batch.state == 'committed' or not vacate(txn, batch) then return refuse('busy') end
  call('DEL', batchKey(txn))
  dropStaged(txn)
  call('ZREM', prefix .. 'batches:' .. batch.scope, txn)
  call('ZREM', claimsOf(batch.scope), txn)
  call('LREM', sourceOf(batch), 1, txn)
  notify('txn', txn)
  notify('queue', batch.scope)
  if batch.from_ecs == '1' and batch.done == '1' then call('HDEL', marksOf(batch.scope, batch.collector), batch.source) end
end

function steps.batch(txn)
  if call('EXISTS', batchKey(txn)) == 0 then return refuse('missing') end
  return view(txn)
end

function steps.batches(scope)
  local all = call('ZRANGE', prefix .. 'batches:' .. scope, 0, -1)
  for i, txn in ipairs(all) do all[i] = view(txn) end
  return all
end

function steps.marks(scope, collector) return call('HVALS', marksOf(scope, collector)) end

function steps.closeRun(run, abort)
  call('SADD', prefix .. 'closed', run)
  if abort == '1' then call('SADD', prefix .. 'aborted', run) end
end

function steps.forgetRun(run)
  call('SREM', prefix .. 'closed', run)
  call('SREM', prefix .. 'aborted', run)
  call('HDEL', prefix .. 'streaks', run)
end

function steps.forgetMark(scope, collector, source, mark)
  local hasBatch = call('EXISTS', sourceOf({scope = scope, collector = collector, source = source})) == 1
  if not hasBatch and call('HGET', marksOf(scope, collector), source) == mark then call('HDEL', marksOf(scope, collector), source) end
end

function steps.cancel(txn, reason)
  local batch = load(txn)
  if not batch then return refuse('missing') end
  if batch.state ~= 'open' then return refuse('stale') end
  endAttempt(txn, batch)
  set(txn, 'running', 0, 'cancel', reason)
end

function steps.limitQueue(scope, limit)
  call('HSET', prefix .. 'limits', scope, limit)
  notify('queue', scope)
end

steps.queue = queue
