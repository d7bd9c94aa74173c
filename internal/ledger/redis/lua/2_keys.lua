-- What duplicate keys mean. The keys themselves are in the key store, each in a bucket and under an
-- owner: a number for the keys that one attempt added and that are purged together. A key counts only
-- while its owner is open or kept. So a commit, a lost attempt and a purge each change one owner, and
-- the keys that they leave behind are swept up later.
--
-- Keys, after keys:SCOPE/AGENT:
--   (nothing)   hash: horizon, window
--   open        hash: owner -> TxnID
--   kept        sorted set: owner by when its window began, in seconds
--   newest      hash: owner -> newest record time, once it has won a key
--   slices      hash: slice -> bucket
--   holds       hash: owner -> the slices that it may have written to
local holders = prefix .. 'key-buckets' -- hash: bucket -> number of owners
local sweeps = prefix .. 'key-sweeps' -- sorted set: "BUCKET OWNER" by when it is due, where 0 is all owners

local purgesPerCommit = 64
local noTime = -10000000000000
-- migrated is the slice of the keys that were stored before there were slices. Their owners have no holds.
local migrated = 'migrated'
-- In so many seconds the other owners of a slice have mostly been purged too, and it is dropped whole.
local longestSweepDelay = 3 * 3600

local function keysOf(scope, agent) return prefix .. 'keys:' .. scope .. '/' .. agent .. ':' end

local function horizonOf(keys) return tonumber(call('HGET', keys, 'horizon')) or noTime end

local function sweepLater(keys, bucket, owner)
  local delay = math.min((tonumber(call('HGET', keys, 'window')) or 0) / 8, longestSweepDelay)
  call('ZADD', sweeps, whole(now + 1000 * delay), bucket .. ' ' .. owner)
end

local function dropSlice(keys, slice, bucket)
  call('HDEL', holders, bucket)
  call('HDEL', keys .. 'slices', slice)
  sweepLater(keys, bucket, 0)
end

local function bury(keys, owner, slices, hasKeys)
  for slice in string.gmatch(slices, '%S+') do
    local bucket = call('HGET', keys .. 'slices', slice)
    if call('HINCRBY', holders, bucket, -1) == 0 then
      dropSlice(keys, slice, bucket)
    elseif hasKeys then
      sweepLater(keys, bucket, owner)
    end
  end
  call('HDEL', keys .. 'open', owner)
  call('HDEL', keys .. 'holds', owner)
  call('HDEL', keys .. 'newest', owner)
end

local function holdsOf(keys, owner) return call('HGET', keys .. 'holds', owner) end

-- A batch lists its attempt's owners as fields "owner NAME KEYS".
local function takeOwners(txn, batch, each)
  for field, owner in pairs(batch) do
    local keys = string.match(field, '^owner %S+ (.*)$')
    if keys then each(keys, owner) end
    if keys or string.match(field, '^window ') or string.match(field, '^rounds ') then call('HDEL', batchKey(txn), field) end
  end
  call('HDEL', batchKey(txn), 'held_until')
end

local function endAttempt(txn, batch)
  takeOwners(txn, batch, function(keys, owner) bury(keys, owner, holdsOf(keys, owner) or '', true) end)
  if batch.state == 'open' then dropStaged(txn) end
  notify('txn', txn)
end

-- vacate ends an attempt whose lease has run out, and reports whether the batch is free.
local function vacate(txn, batch)
  if isHeld(batch) then return false end
  if batch.held_until then endAttempt(txn, batch) end
  return true
end

local function purge(keys, before)
  for _, owner in ipairs(call('ZRANGEBYSCORE', keys .. 'kept', '-inf', '(' .. whole(before), 'LIMIT', 0, purgesPerCommit)) do
    local newest = call('HGET', keys .. 'newest', owner)
    if newest and tonumber(newest) > horizonOf(keys) then call('HSET', keys, 'horizon', newest) end
    call('ZREM', keys .. 'kept', owner)
    bury(keys, owner, holdsOf(keys, owner) or migrated, true)
  end
end

local function commitKeys(txn, batch)
  local seconds = math.floor(now / 1000)
  for field, window in pairs(batch) do
    local keys = string.match(field, '^window (.*)$')
    if keys then
      call('HSET', keys, 'window', window)
      purge(keys, seconds - window)
    end
  end
  takeOwners(txn, batch, function(keys, owner)
    local newest = call('HGET', keys .. 'newest', owner)
    call('HDEL', keys .. 'open', owner)
    if newest then
      call('ZADD', keys .. 'kept', whole(math.max(seconds, tonumber(newest))), owner)
    else
      bury(keys, owner, holdsOf(keys, owner), false)
    end
  end)
end

-- adoptKeys makes a slice of the keys that the first layout had in a set. Their bucket has the set's number.
function steps.adoptKeys(keys)
  local bucket = call('HGET', keys, 'number')
  if not bucket then return end
  call('HDEL', keys, 'number', 'buckets', 'stored', 'dead', 'cursor', 'last_owner')
  call('UNLINK', keys .. 'counts')
  local owners = call('ZCARD', keys .. 'kept')
  call('HSET', keys .. 'slices', migrated, bucket)
  call('HSET', holders, bucket, owners)
  if owners == 0 then dropSlice(keys, migrated, bucket) end
end

function steps.isMigrating() return call('HEXISTS', prefix .. 'identity', 'migrating') end

function steps.endMigration() call('HDEL', prefix .. 'identity', 'migrating', 'last_set') end

function steps.buckets() return call('HKEYS', holders) end

