-- The steps around each write to the key store. What they take and return is the JSON of the
-- types in state/dedupe/redis. cjson keeps 14 digits of a number.
local stamps = prefix .. 'key-stamps' -- hash: stamp -> the lanes that must have it, as bits

-- A sweep that a round has not reported after so many milliseconds is given to another.
local sweepTime = 60000

-- The verdicts of package agent.
local new, seen, busy = 0, 1, 2

local function lastNumber() return tonumber(call('HGET', prefix .. 'identity', 'last_number')) or 0 end

-- Numbers keep up with the clock, so that not even a ledger that has lost steps gives one twice.
local function nextNumber()
  local number = whole(math.max(lastNumber() + 1, now))
  call('HSET', prefix .. 'identity', 'last_number', number)
  return number
end

local function allStamps()
  local flat, all = call('HGETALL', stamps), {}
  for i = 1, #flat, 2 do all[flat[i]] = tonumber(flat[i + 1]) end
  return all
end

local function newStamp() return {number = tonumber(nextNumber()), earlier = allStamps()} end

-- A stamp is lost if others may have trimmed it, or if it has not outlived a failover.
local function isLost(stamp, life)
  return stamp.number < lastNumber() - life or stamp.proof and not call('ZSCORE', stamp.proof, whole(stamp.number))
end

local function recordStamp(stamp)
  if stamp.lanes == 0 then return end
  for number, lanes in pairs(allStamps()) do
    local left = bit.band(lanes, bit.bnot(stamp.lanes))
    if stamp.earlier[number] and left == 0 then
      call('HDEL', stamps, number)
    elseif stamp.earlier[number] and left ~= lanes then
      call('HSET', stamps, number, left)
    end
  end
  call('HSET', stamps, whole(stamp.number), stamp.lanes)
end

function steps.stamps() return cjson.encode(allStamps()) end

function steps.newStamp() return cjson.encode(newStamp()) end

function steps.recordStamp(life, stamp)
  stamp = cjson.decode(stamp)
  if isLost(stamp, life) then return refuse('stamp lost') end
  recordStamp(stamp)
end

local function takeSweeps(limit)
  local taken = {}
  for _, name in ipairs(call('ZRANGEBYSCORE', sweeps, '-inf', whole(now), 'LIMIT', 0, limit)) do
    local bucket, owner = string.match(name, '(%d+) (%d+)')
    if owner == '0' or call('HEXISTS', holders, bucket) == 1 then
      call('ZADD', sweeps, whole(now + sweepTime), name)
      taken[name] = {bucket = tonumber(bucket), owner = tonumber(owner)}
    else
      call('ZREM', sweeps, name)
    end
  end
  return taken
end

local function bucketOf(keys, slice)
  local bucket = call('HGET', keys .. 'slices', slice)
  if not bucket then
    bucket = nextNumber()
    call('HSET', keys .. 'slices', slice, bucket)
  end
  return bucket
end

local function ownerOf(txn, keys, name)
  local field = 'owner ' .. name .. ' ' .. keys
  local owner = call('HGET', batchKey(txn), field)
  if not owner then
    owner = nextNumber()
    set(txn, field, owner)
    call('HSET', keys .. 'open', owner, txn)
  end
  return owner
end

-- hold keeps slices from being dropped while an owner lives. buckets is by slice.
local function hold(keys, owner, buckets)
  local held, added = call('HGET', keys .. 'holds', owner) or '', {}
  for slice in string.gmatch(held, '%S+') do buckets[slice] = nil end
  for slice, bucket in pairs(buckets) do
    added[#added + 1] = slice
    call('HINCRBY', holders, whole(bucket), 1)
  end
  if #added > 0 then call('HSET', keys .. 'holds', owner, held .. ' ' .. table.concat(added, ' ')) end
end

function steps.beginRound(txn, attempt, agent, window, turns, spans)
  local batch = load(txn)
  if not holds(batch, attempt) then return refuse('fenced') end
  local keys = keysOf(batch.scope, agent)
  set(txn, 'window ' .. keys, window)
  spans = cjson.decode(spans)
  if #spans == 0 then return '{}' end

  local count = call('HINCRBY', batchKey(txn), 'rounds ' .. keys, 1)
  local round = {
    now = math.floor(now / 1000), horizon = horizonOf(keys), migrated = tonumber(call('HGET', keys .. 'slices', migrated)),
    turn = count % turns, buckets = {}, owners = {}, stamp = newStamp(), sweeps = takeSweeps(2 + 2 * #spans),
  }
  local bucketsByDay = {}
  for _, span in ipairs(spans) do
    round.buckets[span.slice] = tonumber(bucketOf(keys, span.slice))
    for _, day in ipairs(span.newest > round.now and {'0', span.day} or {'0'}) do
      bucketsByDay[day] = bucketsByDay[day] or {}
      bucketsByDay[day][span.slice] = round.buckets[span.slice]
    end
  end
  for day, buckets in pairs(bucketsByDay) do
    local owner = ownerOf(txn, keys, math.floor(count / turns) .. '/' .. day)
    round.owners[day] = tonumber(owner)
    hold(keys, owner, buckets)
  end
  return cjson.encode(round)
end

-- contest returns the verdict on a key that an owner has.
local function contest(keys, txn, owner)
  if call('ZSCORE', keys .. 'kept', owner) then return seen end
  local rival = call('HGET', keys .. 'open', owner)
  if rival == txn then return seen end
  if rival and not vacate(rival, load(rival)) then return busy end
  return new
end

function steps.endRound(txn, attempt, agent, stampLife, outcome)
  local batch = load(txn)
  if not holds(batch, attempt) then return refuse('fenced') end
  outcome = cjson.decode(outcome)
  if isLost(outcome.stamp, stampLife) then return refuse('stamp lost') end

  recordStamp(outcome.stamp)
  for _, name in ipairs(outcome.swept or {}) do call('ZREM', sweeps, name) end
  local keys, verdicts = keysOf(batch.scope, agent), {}
  for owner, newest in pairs(outcome.newest) do
    call('HSET', keys .. 'newest', owner, whole(math.max(newest, tonumber(call('HGET', keys .. 'newest', owner)) or noTime)))
  end
  for owner in pairs(outcome.rivals) do verdicts[owner] = contest(keys, txn, owner) end
  return cjson.encode({horizon = horizonOf(keys), verdicts = verdicts})
end

