#!/usr/bin/env escript
%% Sends a start, a stop and the stop again by Erlang's diameter, which checks each answer against RFC 6733.
-module(accounting).
-mode(compile).
-export([main/1, peer_up/3, peer_down/3, pick_peer/4, prepare_request/3, prepare_retransmit/3, handle_answer/4, handle_error/4, handle_request/3]).

main([Port]) ->
    ok = diameter:start(),
    ok = diameter:start_service(pgw, [
        {'Origin-Host', "pgw.example.org"}, {'Origin-Realm', "example.org"}, {'Vendor-Id', 0}, {'Product-Name', "test"},
        {'Acct-Application-Id', [3]}, {decode_format, map},
        {application, [{alias, rf}, {dictionary, diameter_gen_acct_rfc6733}, {module, ?MODULE}, {answer_errors, callback}]},
        {application, [{alias, base}, {dictionary, diameter_gen_base_rfc6733}, {module, ?MODULE}]}
    ]),
    true = diameter:subscribe(pgw),
    Transport = [{raddr, {127, 0, 0, 1}}, {rport, list_to_integer(Port)}],
    {ok, _} = diameter:add_transport(pgw, {connect, [{transport_module, diameter_tcp}, {transport_config, Transport}]}),
    receive
        {diameter_event, pgw, Event} when element(1, Event) == up -> ok
    after 60000 -> halt(1)
    end,
    [account(Type, Number) || {Type, Number} <- [{2, 0}, {4, 1}, {4, 1}]],
    ok = diameter:stop_service(pgw).

account(Type, Number) ->
    Request = ['ACR' | #{
        'Session-Id' => "pgw;1", 'Origin-Host' => "pgw.example.org", 'Origin-Realm' => "example.org", 'Destination-Realm' => "localdomain",
        'Accounting-Record-Type' => Type, 'Accounting-Record-Number' => Number,
        'User-Name' => [[$z, $o, 16#eb]], 'Event-Timestamp' => [{{2040, 3, 27}, {9, 0, 0}}]
    }],
    {['ACA' | Answer], Errors} = diameter:call(pgw, rf, Request, [{timeout, 60000}]),
    io:format("answer ~p ~p ~p~n", [maps:get('Accounting-Record-Number', Answer), maps:get('Result-Code', Answer), Errors]).

peer_up(_, _, State) -> State.
peer_down(_, _, State) -> State.
pick_peer([Peer | _], _, _, _) -> {ok, Peer}.
prepare_request(Packet, _, _) -> {send, Packet}.
prepare_retransmit(Packet, _, _) -> {send, Packet}.
%% A diameter_packet has its message and its errors in these places.
handle_answer(Packet, _, _, _) -> {element(4, Packet), element(6, Packet)}.
handle_error(Reason, _, _, _) -> {error, Reason}.
handle_request(_, _, _) -> discard.
