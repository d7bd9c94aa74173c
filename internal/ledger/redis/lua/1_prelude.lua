-- The ledger is this folder's files, joined in order. Each step is atomic but has no
-- rollback, so it refuses before it writes. The client may send a step twice.
--
-- Keys, after the prefix:
--   identity                hash: ledger (its ID), format, last_txn, last_number, replicas, migrating
--   batch:TXN               hash: see stored in txn.go
--   batches:SCOPE           sorted set of TxnIDs
--   source:SOURCE           list of the TxnIDs of one source
--   marks:SCOPE/AGENT       hash: source key -> mark
--   claims:SCOPE            sorted set: TxnID by when its claim runs out
--   limits                  hash: scope -> queue limit
--   meanings:SCOPE          hash: agent -> what its state means
--   sequences:SCOPE         hash: agent -> last number given
--   streaks                 hash: run -> cancelled batches in a row
--   closed, aborted         sets of runs
--   board                   hash: key -> when it runs out, as a double, and the status
--   keys:SCOPE/AGENT:*      see 2_keys.lua, and 2_rounds.lua and 2_keyed.lua for more
local call = redis.call
local prefix, identity, step = ARGV[1], ARGV[2], ARGV[3]
local leaseTime = tonumber(ARGV[5])
-- The client waits for so many replicas. The least that it must is nil if their number is set.
local awaited, leastReplicas = tonumber(ARGV[6]), tonumber(ARGV[7])

-- Times are milliseconds on the server's clock, so that the services' need not agree.
local now = tonumber(ARGV[4])
if now == 0 then
  local time = call('TIME')
  now = time[1] * 1000 + math.floor(time[2] / 1000)
end

local steps = {}

-- Lua would write a number of 15 digits with an exponent.
local function whole(n) return string.format('%.0f', n) end

local function refuse(reason) return redis.error_reply('WEIR ' .. reason) end

-- notify wakes whoever waits for a change. A user who may use no channels polls instead, so a refusal is no fault.
local function notify(kind, name) redis.pcall('PUBLISH', prefix .. 'changes', kind .. ' ' .. name) end

local function batchKey(txn) return prefix .. 'batch:' .. txn end

local function load(txn)
  local flat = call('HGETALL', batchKey(txn))
  if #flat == 0 then return nil end
  local batch = {}
  for i = 1, #flat, 2 do batch[flat[i]] = flat[i + 1] end
  return batch
end

local function set(txn, ...) call('HSET', batchKey(txn), ...) end

local function claimsOf(scope) return prefix .. 'claims:' .. scope end

local function isClaimed(txn, scope) return now < (tonumber(call('ZSCORE', claimsOf(scope), txn)) or 0) end

local function isAborted(run) return call('SISMEMBER', prefix .. 'aborted', run) == 1 end

local function view(txn)
  local scope, run = unpack(call('HMGET', batchKey(txn), 'scope', 'run'))
  return {
    'now', whole(now), 'claimed', isClaimed(txn, scope) and '1' or '0', 'run_aborted', isAborted(run) and '1' or '0',
    unpack(call('HGETALL', batchKey(txn))),
  }
end

-- An attempt has held_until until it ends. Running out of time does not end it, but
-- lets anyone else do so.
local function holds(batch, attempt) return batch and batch.attempt == attempt and batch.held_until end

local function isHeld(batch) return batch.held_until and now < tonumber(batch.held_until) end
