-- A failover may promote any replica, also one that has been cut off and is behind. So a step
-- counts only once all have it: those that are connected now, and as many as ever were.
-- The identity's field replicas keeps that number, and goes with the ledger to a new master.

-- A connection that has been silent for more seconds may be the remains of a replica that
-- has come back under another address. It is waited for while it lasts, but not remembered.
local maxLag = 2

local function countReplicas()
  local connected, live, seen = 0, 0, {}
  -- A client that only takes a backup has the port 0.
  for address, state, lag in string.gmatch(call('INFO', 'replication'), ':(ip=[^,]*,port=[1-9]%d*),state=([%w_]+),[^\r]*lag=(%d+)') do
    if not seen[address] then
      seen[address] = true
      connected = connected + 1
      if state == 'online' and tonumber(lag) <= maxLag then live = live + 1 end
    end
  end
  return connected, live
end

local function neededReplicas(least)
  local connected, live = countReplicas()
  local remembered = tonumber(call('HGET', prefix .. 'identity', 'replicas')) or 0
  if live > remembered then call('HSET', prefix .. 'identity', 'replicas', live) end
  return math.max(least, connected, remembered)
end

