// Usage: node ethereum.js CASE PROVIDERS_JSON CONTROL_URL
import assert from "node:assert/strict";

const [name, providersJson, controlUrl] = process.argv.slice(2);
const { "eth:1": first, "eth:2": second } = JSON.parse(providersJson);
const KEY = "0xac0974bec39a17e36ba4a6b4d238ff944bacb478cbed5efcae784d7bf4f2ff80";
const STRANGER = "0x0000000000000000000000000000000000000007";
const TOKEN = "0x1111111111111111111111111111111111111111";
const START = 20_000_000n;

async function control(path, body) {
  const reply = await fetch(controlUrl + path, { method: "POST", body: JSON.stringify(body) });
  assert.ok(reply.ok, await reply.text());
}

const cases = {
  async viemFallback() {
    const { createPublicClient, fallback, http } = await import("viem");
    const transport = fallback([http(first.url, { timeout: 1000 }), http(second.url)]);
    assert.equal((await createPublicClient({ transport }).getBlock()).number, START);
  },

  async viemSends() {
    const { createWalletClient, erc20Abi, http, parseEventLogs, publicActions } = await import("viem");
    const { privateKeyToAccount } = await import("viem/accounts");
    const options = { account: privateKeyToAccount(KEY), transport: http(first.url), pollingInterval: 50 };
    const client = createWalletClient(options).extend(publicActions);
    const paid = await client.waitForTransactionReceipt({
      hash: await client.sendTransaction({ to: STRANGER, value: 5n }),
    });
    assert.deepEqual([paid.status, paid.gasUsed], ["success", 21_000n]);
    assert.equal(await client.getBalance({ address: STRANGER }), 5n);

    const transfer = { address: TOKEN, abi: erc20Abi, functionName: "transfer", args: [STRANGER, 42n] };
    const { request } = await client.simulateContract(transfer);
    const { logs } = await client.waitForTransactionReceipt({ hash: await client.writeContract(request) });
    assert.equal(parseEventLogs({ abi: erc20Abi, logs })[0].args.value, 42n);
  },

  async viemReorg() {
    const { createPublicClient, webSocket } = await import("viem");
    const client = createPublicClient({ transport: webSocket(first.ws_url) });
    const kept = new Map();
    let finish;
    const finished = new Promise((resolve) => (finish = resolve));
    await client.transport.subscribe({
      params: ["logs", {}],
      onData({ result: log }) {
        const key = log.blockHash + log.logIndex;
        if (log.address === STRANGER) finish();
        if (log.removed) assert.ok(kept.delete(key));
        else kept.set(key, log);
      },
    });
    await control("/advance", { blocks: 5 });
    await control("/reorg", { depth: 3 });
    await control("/log", { address: STRANGER });
    await control("/advance", { blocks: 1 });
    await finished;
    const fromBlock = `0x${(START + 1n).toString(16)}`;
    assert.deepEqual([...kept.values()], await client.request({ method: "eth_getLogs", params: [{ fromBlock }] }));
  },

  async ethersSends() {
    const { JsonRpcProvider, Wallet } = await import("ethers");
    const provider = new JsonRpcProvider(first.url, undefined, { pollingInterval: 50, cacheTimeout: -1 });
    const sent = await new Wallet(KEY, provider).sendTransaction({ to: STRANGER, value: 5n });
    const receipt = await sent.wait(2);
    assert.equal(receipt.status, 1);
    const block = await provider.getBlock(receipt.blockHash, true);
    assert.equal(block.prefetchedTransactions[receipt.index].signature.serialized, sent.signature.serialized);
    assert.equal(await provider.getBalance(STRANGER), 5n);
  },
};

await cases[name]();
// The clients keep their sockets and timers.
process.exit(0);
