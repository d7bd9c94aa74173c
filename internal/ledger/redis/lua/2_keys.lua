-- Duplicate keys. Each lies in a bucket, as a field whose value is its owner: a small
-- number for the keys that one attempt added and that are purged together. A key counts
-- only while its owner is open or kept. So a commit, a lost attempt and a purge each
-- change one owner, and the keys that they leave behind are swept up bit by bit.
--
-- Keys, after keys:SCOPE/AGENT:
--   (nothing)   hash: number, buckets, stored, dead, cursor, last_owner, horizon
--   open        hash: owner -> TxnID
--   kept        sorted set: owner by when its window began, in seconds
--   counts      hash: owner -> number of keys
--   newest      hash: owner -> newest record time
-- A bucket's name is short, since the log repeats it for each key: after the prefix, a #
-- and then the set's number and its own, as 4 bytes each.

-- Redis packs a hash of up to 128 fields. A bucket holds up to twice the average.
local averageBucket = 40
local maxDeadShare = 0.2
local purgesPerCommit = 64

local pack, read = struct.pack, struct.unpack

local function keysOf(scope, agent) return prefix .. 'keys:' .. scope .. '/' .. agent .. ':' end

local function bury(keys, owner)
  call('HINCRBY', keys, 'dead', call('HGET', keys .. 'counts', owner) or 0)
  call('HDEL', keys .. 'counts', owner)
  call('HDEL', keys .. 'newest', owner)
end

-- A batch lists its attempt's owners as fields "owner DAY KEYS".
local function takeOwners(txn, batch, each)
  for field, owner in pairs(batch) do
    local keys = string.match(field, '^owner %d+ (.*)$')
    if keys then
      call('HDEL', keys .. 'open', owner)
      call('HDEL', batchKey(txn), field)
      each(keys, owner)
    elseif string.match(field, '^window ') then
      call('HDEL', batchKey(txn), field)
    end
  end
  call('HDEL', batchKey(txn), 'held_until', 'keys_call', 'verdicts')
end

local function endAttempt(txn, batch)
  takeOwners(txn, batch, bury)
  if batch.state == 'open' then dropStaged(txn) end
end

-- vacate ends an attempt whose lease has run out, and reports whether the batch is free.
local function vacate(txn, batch)
  if isHeld(batch) then return false end
  if batch.held_until then endAttempt(txn, batch) end
  return true
end

local function purge(keys, before)
  for _, owner in ipairs(call('ZRANGEBYSCORE', keys .. 'kept', '-inf', '(' .. whole(before), 'LIMIT', 0, purgesPerCommit)) do
    local newest, horizon = call('HGET', keys .. 'newest', owner), call('HGET', keys, 'horizon')
    if newest and (not horizon or tonumber(newest) > tonumber(horizon)) then call('HSET', keys, 'horizon', newest) end
    call('ZREM', keys .. 'kept', owner)
    bury(keys, owner)
  end
end

local function commitKeys(txn, batch)
  local seconds = math.floor(now / 1000)
  for field, window in pairs(batch) do
    local keys = string.match(field, '^window (.*)$')
    if keys then purge(keys, seconds - window) end
  end
  takeOwners(txn, batch, function(keys, owner)
    call('ZADD', keys .. 'kept', whole(math.max(seconds, tonumber(call('HGET', keys .. 'newest', owner)) or seconds)), owner)
  end)
end

-- openSet reads what one step needs of an agent's keys. The buckets grow by linear
-- hashing: of a power of two of them, the first few have been split.
local function openSet(keys, firstBuckets)
  if call('HSETNX', keys, 'buckets', firstBuckets) == 1 then
    call('HSET', keys, 'number', call('HINCRBY', prefix .. 'identity', 'last_set', 1))
  end
  local stored = call('HMGET', keys, 'number', 'buckets', 'stored', 'cursor', 'horizon')
  local s = {
    keys = keys, stem = prefix .. '#' .. pack('>I4', stored[1]), buckets = tonumber(stored[2]), stored = tonumber(stored[3]) or 0,
    cursor = tonumber(stored[4]) or 0, horizon = tonumber(stored[5]), removed = 0, round = 1, owners = {},
  }
  while s.round * 2 <= s.buckets do s.round = s.round * 2 end
  return s
end

local function nameOf(s, bucket) return pack('>c0I4', s.stem, bucket) end

local function bucketOf(s, key)
  local bucket = read('>I4', key) % (2 * s.round)
  return bucket < s.buckets and bucket or bucket - s.round
end

-- standing returns 'kept', 'dead', or the TxnID of an open owner.
local function standing(s, owner)
  local known = s.owners[owner]
  if not known then
    known = call('ZSCORE', s.keys .. 'kept', owner) and 'kept' or call('HGET', s.keys .. 'open', owner) or 'dead'
    s.owners[owner] = known
  end
  return known
end

-- refill writes a bucket's live keys to where they now belong.
local function refill(s, bucket, hasDead)
  local flat, places, moved = call('HGETALL', nameOf(s, bucket)), {}, false
  for i = 1, #flat, 2 do
    if hasDead and standing(s, flat[i + 1]) == 'dead' then
      s.stored, s.removed, moved = s.stored - 1, s.removed + 1, true
    else
      local place = bucketOf(s, flat[i])
      local fields = places[place] or {}
      places[place], fields[#fields + 1], fields[#fields + 2] = fields, flat[i], flat[i + 1]
      moved = moved or place ~= bucket
    end
  end
  if not moved then return end
  call('DEL', nameOf(s, bucket))
  for place, fields in pairs(places) do
    for i = 1, #fields, 1000 do -- unpack has a limit
      call('HSET', nameOf(s, place), unpack(fields, i, math.min(i + 999, #fields)))
    end
  end
end

-- tidy sweeps and splits in proportion to the keys that a step has added.
local function tidy(s, added)
  local dead = tonumber(call('HGET', s.keys, 'dead')) or 0
  for _ = 1, math.ceil(added / 4) do
    if dead - s.removed <= s.stored * maxDeadShare then break end
    s.cursor = (s.cursor + 1) % s.buckets
    refill(s, s.cursor, true)
  end
  while s.stored > s.buckets * averageBucket do
    s.buckets = s.buckets + 1
    refill(s, s.buckets - 1 - s.round, dead > s.removed)
    if s.buckets == 2 * s.round then s.round = s.buckets end
  end
  call('HSET', s.keys, 'buckets', s.buckets, 'stored', whole(s.stored), 'cursor', s.cursor, 'dead', whole(dead - s.removed))
end

-- The verdicts of package agent.
local new, seen, busy, tooOld = '\0', '\1', '\2', '\3'

-- contest returns the verdict on a key that has an owner.
local function contest(s, txn, owner)
  local rival = standing(s, owner)
  if rival == 'dead' then return new end
  if rival == 'kept' or rival == txn then return seen end
  if not vacate(rival, load(rival)) then return busy end
  s.owners = {}
  return new
end

-- claims holds a key's first 4 bytes, all its 16, and a double of seconds, or NaN, for each record.
function steps.claimKeys(txn, attempt, number, agent, window, force, firstBuckets, claims)
  local batch = load(txn)
  if not holds(batch, attempt) then return refuse('fenced') end
  -- Judged again, the attempt's own keys would make its records duplicates.
  if tonumber(number) <= (tonumber(batch.keys_call) or 0) then return batch.verdicts end

  local s, seconds = openSet(keysOf(batch.scope, agent), firstBuckets), now / 1000
  local horizon = force ~= '1' and s.horizon or -math.huge
  local mine, verdicts, added = {}, {}, 0
  -- Records of the future get an owner for each day, so that they keep no others alive.
  local function ownerFor(time)
    local day = time > seconds and math.floor(time / 86400) or 0
    if not mine[day] then
      local field = 'owner ' .. day .. ' ' .. s.keys
      local id = batch[field] or whole(call('HINCRBY', s.keys, 'last_owner', 1))
      set(txn, field, id)
      call('HSET', s.keys .. 'open', id, txn)
      mine[day] = {id = id, count = 0, newest = tonumber(call('HGET', s.keys .. 'newest', id)) or -math.huge}
    end
    return mine[day]
  end

  -- This loop is most of Redis's work, so bucketOf and nameOf are written out in it.
  local stem, round, buckets, count = s.stem, s.round, s.buckets, 0
  for at = 1, #claims, 28 do
    local bucket, key, time = read('>I4c16d', claims, at)
    bucket = bucket % (2 * round)
    bucket = pack('>c0I4', stem, bucket < buckets and bucket or bucket - round)
    local owner, verdict = not (time > seconds) and mine[0] or ownerFor(time), new
    if time <= horizon then
      local earlier = call('HGET', bucket, key)
      verdict = earlier and contest(s, txn, earlier) or new
      if verdict == new then verdict = tooOld end
    elseif call('HSETNX', bucket, key, owner.id) == 1 then
      s.stored = s.stored + 1
    else
      verdict = contest(s, txn, call('HGET', bucket, key))
      if verdict == new then
        call('HSET', bucket, key, owner.id)
        s.removed = s.removed + 1
      end
    end
    if verdict == new then
      added, owner.count = added + 1, owner.count + 1
      if time > owner.newest then owner.newest = time end
    end
    count = count + 1
    verdicts[count] = verdict
  end

  for _, owner in pairs(mine) do
    call('HINCRBY', s.keys .. 'counts', owner.id, owner.count)
    if owner.newest > -math.huge then call('HSET', s.keys .. 'newest', owner.id, whole(owner.newest)) end
  end
  tidy(s, added)
  verdicts = table.concat(verdicts)
  set(txn, 'keys_call', number, 'verdicts', verdicts, 'window ' .. s.keys, window)
  return verdicts
end
