# A Lightning node that has fallen behind its Bitcoin chain says so.
duration: 2s
chains:
  btc: { kind: btc }
  ln: { kind: ln, follows: btc }
pools:
  ln: { chain: ln, providers: 1 }
clients:
  reader: { pool: ln, call: { method: getinfo } }
timeline:
  - { at: 1s, scenario: { "ln:1": { blocks_behind: 3 } } }
expect:
  - { client: reader, until: 1s, saw: ['"synced_to_chain":true'] }
  - { client: reader, from: 1s, saw: ['"synced_to_chain":false', '"block_height":849997'] }
