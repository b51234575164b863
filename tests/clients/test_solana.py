"""solana-py, over HTTP and WebSocket, against the default mode."""

import asyncio
import functools

import pytest
from solana.rpc.async_api import AsyncClient
from solana.rpc.commitment import Confirmed, Finalized
from solana.rpc.core import RPCException
from solana.rpc.models import TokenAccountOpts
from solana.rpc.websocket_api import SolanaWsClient
from solders.compute_budget import set_compute_unit_limit, set_compute_unit_price
from solders.keypair import Keypair
from solders.message import MessageV0
from solders.pubkey import Pubkey
from solders.rpc import errors, responses
from solders.rpc.config import RpcTransactionLogsFilterMentions
from solders.system_program import ID as SYSTEM_PROGRAM
from solders.system_program import transfer
from solders.transaction import VersionedTransaction

START = 419_709_627
SOL = 10**9
ALICE = Keypair.from_seed(bytes(32))
BOB = Pubkey(bytes([2]) * 32)


def synchronous(test):
    @functools.wraps(test)
    def run(*args, **kwargs):
        asyncio.run(asyncio.wait_for(test(*args, **kwargs), 60))

    return run


def start(serve, **options):
    return serve({"chains": {"sol": {"kind": "solana", **options}}, "pools": {"sol": {"chain": "sol", "providers": 1}}})


def advance(world, slots):
    world.control("/advance", {"chain": "sol", "blocks": slots})


async def payment(client, lamports):
    instructions = [
        set_compute_unit_limit(1000),
        set_compute_unit_price(2_000_000),
        transfer({"from_pubkey": ALICE.pubkey(), "to_pubkey": BOB, "lamports": lamports}),
    ]
    recent = (await client.get_latest_blockhash()).value.blockhash
    return VersionedTransaction(MessageV0.try_compile(ALICE.pubkey(), instructions, [], recent), [ALICE])


@synchronous
async def test_every_ordinary_read_parses(serve):
    world = start(serve)
    async with AsyncClient(world.url("sol:1")) as client:
        assert await client.is_connected()
        assert (await client.get_slot()).value == START
        block = (await client.get_block(START)).value
        assert block.blockhash == (await client.get_latest_blockhash()).value.blockhash
        assert block.previous_blockhash == (await client.get_block(block.parent_slot)).value.blockhash
        assert block.block_height == (await client.get_block_height()).value
        assert block.block_height == (await client.get_epoch_info()).value.block_height
        assert block.block_time == (await client.get_block_time(START)).value
        assert len((await client.get_blocks(START - 99, START)).value) == 96

        listed = block.transactions[0].transaction
        signature, payee = listed.signatures[0], listed.message.account_keys[1]
        for encoding in ["json", "jsonParsed", "base64", "base58"]:
            found = (await client.get_transaction(signature, encoding)).value
            assert found.transaction.transaction.signatures == [signature]
        balance = (await client.get_balance(payee)).value
        assert balance == found.transaction.meta.post_balances[1]
        assert (await client.get_account_info(payee)).value.lamports == balance
        assert (await client.get_account_info_json_parsed(payee)).value.owner == SYSTEM_PROGRAM
        assert (await client.get_multiple_accounts([payee, BOB])).value[1] is None
        assert (await client.get_signatures_for_address(payee)).value[0].signature == signature
        assert (await client.get_token_accounts_by_owner(payee, TokenAccountOpts(mint=BOB))).value == []
        assert (await client.get_minimum_balance_for_rent_exemption(0)).value == 890_880

        leader = (await client.get_identity()).value.identity
        assert (await client.get_slot_leader()).value == leader
        assert (await client.get_slot_leaders(START, 2)).value == [leader, leader]
        assert (await client.get_cluster_nodes()).value[0].pubkey == leader
        assert (await client.get_vote_accounts()).value.current[0].node_pubkey == leader
        assert list((await client.get_leader_schedule()).value) == [leader]
        for read in [
            client.get_block_commitment(START),
            client.get_epoch_schedule(),
            client.get_first_available_block(),
            client.get_genesis_hash(),
            client.get_inflation_governor(),
            client.get_inflation_rate(),
            client.get_inflation_reward([BOB]),
            client.get_largest_accounts(),
            client.get_minimum_ledger_slot(),
            client.get_program_accounts(SYSTEM_PROGRAM),
            client.get_recent_performance_samples(2),
            client.get_recent_prioritization_fees(),
            client.get_supply(),
            client.get_transaction_count(),
            client.get_version(),
        ]:
            assert (await read).value is not None


@synchronous
async def test_sends_a_transfer_and_waits_until_it_is_final(serve):
    world = start(serve, block_time="50ms", confirmed_lag_slots=1, finalized_lag_slots=4)
    async with AsyncClient(world.url("sol:1")) as client:
        airdrop = (await client.request_airdrop(ALICE.pubkey(), SOL)).value
        await client.confirm_transaction(airdrop, Finalized, sleep_seconds=0.05)
        sent = await payment(client, SOL // 2)
        assert (await client.get_fee_for_message(sent.message)).value == 7000
        assert (await client.simulate_transaction(sent, sig_verify=True)).value.err is None
        signature = (await client.send_transaction(sent)).value
        await client.confirm_transaction(signature, Finalized, sleep_seconds=0.05)
        assert (await client.get_balance(ALICE.pubkey())).value == SOL // 2 - 7000
        found = await client.get_transaction(signature, "base64", max_supported_transaction_version=0)
        assert found.value.transaction.transaction == sent
        for encoding in ["json", "jsonParsed"]:
            found = await client.get_transaction(signature, encoding, max_supported_transaction_version=0)
            assert found.value.transaction.version == 0
        with pytest.raises(RPCException, match="maxSupportedTransactionVersion"):
            await client.get_transaction(signature)
        with pytest.raises(RPCException, match="custom program error: 0x1"):
            await client.send_transaction(await payment(client, SOL))


@pytest.mark.parametrize(
    ("stub", "error"),
    [
        ("node_behind", errors.NodeUnhealthyMessage),
        ("slot_skipped", errors.SlotSkippedMessage),
        ("long_term_storage_slot_skipped", errors.LongTermStorageSlotSkippedMessage),
        ("min_context_slot_not_reached", errors.MinContextSlotNotReachedMessage),
        ("transaction_simulation_failed", errors.SendTransactionPreflightFailureMessage),
        ("blockhash_not_found", errors.SendTransactionPreflightFailureMessage),
        ("invalid_params", errors.InvalidParamsMessage),
    ],
)
@synchronous
async def test_each_stub_is_a_typed_error(serve, stub, error):
    world = start(serve)
    world.set("sol:1", responses={"getSlot": {"error_stub": stub}})
    async with AsyncClient(world.url("sol:1")) as client:
        with pytest.raises(RPCException) as raised:
            await client.get_slot()
    assert isinstance(raised.value.args[0], error)


@synchronous
async def test_subscribers_hear_slots_roots_and_a_transfer(serve):
    world = start(serve)
    async with AsyncClient(world.url("sol:1")) as client, SolanaWsClient(world.ws_url("sol:1")) as socket:
        await client.request_airdrop(ALICE.pubkey(), SOL)
        advance(world, 1)
        sent = await payment(client, SOL // 2)
        slots = await socket.slot_subscribe()
        await socket.root_subscribe()
        await socket.signature_subscribe(signature=sent.signatures[0], commitment=Confirmed)
        await socket.account_subscribe(pubkey=BOB, encoding="base64")
        await socket.logs_subscribe(filter_=RpcTransactionLogsFilterMentions(BOB))
        await client.send_transaction(sent)
        advance(world, 1)
        heard = {type(push): push.result for push in [await socket.recv() for _ in range(5)]}
        assert heard[responses.SlotNotification].slot == heard[responses.RootNotification] == START + 2
        assert heard[responses.SignatureNotification].value.err is None
        assert heard[responses.AccountNotification].value.lamports == SOL // 2
        assert heard[responses.LogsNotification].value.signature == sent.signatures[0]

        await socket.unsubscribe(slots)
        advance(world, 2)
        assert [(await socket.recv()).result for _ in range(2)] == [START + 3, START + 4]
