"""python-bitcoinlib against the default mode."""

import pytest
from bitcoin.core import (
    COIN,
    CheckBlock,
    CMutableTransaction,
    CMutableTxIn,
    CMutableTxOut,
    COutPoint,
    CTxInWitness,
    CTxWitness,
    b2lx,
    lx,
)
from bitcoin.core.script import CScriptWitness
from bitcoin.rpc import Proxy, VerifyAlreadyInChainError, VerifyError
from bitcoin.wallet import CBitcoinAddress

START = 850_000
ADDRESS = CBitcoinAddress("bc1qw508d6qejxtdg4y5r3zarvary0c5xw7kv8f3t4")


@pytest.fixture
def world(serve):
    return serve({"chains": {"btc": {"kind": "btc"}}, "pools": {"btc": {"chain": "btc", "providers": 2}}})


@pytest.fixture
def node(world):
    proxy = Proxy(world.url("btc:1"))
    yield proxy
    proxy.close()


def spend(txid, sats):
    witness = CTxWitness([CTxInWitness(CScriptWitness([b"signature", b"key"]))])
    output = CMutableTxOut(sats, ADDRESS.to_scriptPubKey())
    return CMutableTransaction([CMutableTxIn(COutPoint(txid, 0))], [output], witness=witness)


def check(block):
    CheckBlock(block, fCheckPoW=False, cur_time=block.nTime)


def test_walks_back_through_blocks_and_the_coins_that_they_spend(node):
    block_hash = node.getbestblockhash()
    for height in range(START, START - 5, -1):
        assert node.getblockhash(height) == block_hash
        block = node.getblock(block_hash)
        check(block)
        assert node.getblockheader(block_hash) == block.get_header()
        assert node.getblockheader(block_hash, verbose=True)["confirmations"] == START - height + 1
        for payment in block.vtx[1:]:
            assert node.getrawtransaction(payment.GetTxid()) == payment
            spent = payment.vin[0].prevout
            assert node.getrawtransaction(spent.hash).vout[spent.n].nValue > sum(out.nValue for out in payment.vout)
        block_hash = block.hashPrevBlock


def test_the_genesis_block_passes_every_check(node):
    genesis = node.getblock(node.getblockhash(0))
    assert genesis.GetHash() == node.getblockhash(0)
    CheckBlock(genesis)


def test_a_lagging_provider_raises_the_librarys_own_errors(world, node):
    newest = node.getbestblockhash()
    world.set("btc:1", blocks_behind=1)
    with pytest.raises(IndexError, match="out of range"):
        node.getblockhash(START)
    with pytest.raises(IndexError, match="Block not found"):
        node.getblock(newest)


def test_sends_a_transaction_and_follows_it_through_a_reorg(world, node):
    payment = spend(node.sendtoaddress(ADDRESS, COIN), COIN - 1000)
    txid = node.sendrawtransaction(payment)
    assert txid == payment.GetTxid() and txid in node.getrawmempool()

    world.control("/advance", {"chain": "btc", "blocks": 2})
    found = node.getrawtransaction(txid, verbose=True)
    assert found["confirmations"] == 2
    block = node.getblock(found["blockhash"])
    check(block)
    assert block.vtx[-1].GetHash() == payment.GetHash()
    assert node.gettxout(COutPoint(txid, 0))["txout"] == payment.vout[0]
    with pytest.raises(VerifyAlreadyInChainError):
        node.sendrawtransaction(payment)

    world.control("/reorg", {"chain": "btc", "depth": 2})
    assert txid in node.getrawmempool()
    assert node.call("getblockheader", b2lx(found["blockhash"]))["confirmations"] == -1


def test_refuses_a_coin_that_does_not_exist(node):
    with pytest.raises(VerifyError, match="missingorspent"):
        node.sendrawtransaction(spend(lx("11" * 32), COIN))


def test_reads_addresses_and_scripts_as_the_library_does(node):
    assert node.validateaddress(ADDRESS)["address"] == ADDRESS
    script = node.call("decodescript", ADDRESS.to_scriptPubKey().hex())
    assert (script["asm"], script["address"]) == (f"0 {bytes(ADDRESS).hex()}", str(ADDRESS))
