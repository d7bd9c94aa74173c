if call('HGET', prefix .. 'identity', 'ledger') ~= identity then return refuse('emptied') end
local needed = leastReplicas and neededReplicas(leastReplicas) or awaited
if needed ~= awaited then return refuse('replicas ' .. needed) end
local reply = steps[step](unpack(ARGV, 8))
-- WAIT covers only what came before this connection's last write. With one here, no
-- reply tells of anything that the replicas do not have.
if awaited > 0 then call('HINCRBY', prefix .. 'identity', 'steps', 1) end
return reply or 0
