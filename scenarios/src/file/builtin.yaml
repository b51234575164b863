# The built-in topology: the pools and ports of the Python provider simulator. Its heads stand still until advanced.
chains:
  eth: { kind: eth }
  btc: { kind: btc }
  ln: { kind: ln, follows: btc }
  solana: { kind: solana }
  lava/grpc: { kind: lava, start: 25000000 }
  lava/rest: { kind: lava, start: 20000000 }
  lava/tendermintrpc: { kind: lava, start: 5000000 }
  sui: { kind: sui }

pools:
  eth-sim: { chain: eth, providers: 6, backups: 3, stem: Eth, groups: [1, 1, 2], ports: [18545, 18546, 18547, 18560, 18561, 18562], ws_ports: [18557, 18558, 18559, 18572, 18573, 18574] }
  eth-solo-sim: { chain: eth, providers: 1, stem: Eth, roles: [Solo], ports: [18581] }
  btc-sim: { chain: btc, providers: 3, stem: Btc, ports: [18575, 18576, 18577] }
  ln-sim: { chain: ln, providers: 3, stem: Ln, ports: [18578, 18579, 18580] }
  solana-sim: { chain: solana, providers: 3, stem: Solana, ports: [18582, 18583, 18584] }
  solana-solo-sim: { chain: solana, providers: 1, stem: Solana, roles: [Solo], ports: [18585] }
  lava-sim-grpc: { chain: lava/grpc, interface: grpc, providers: 6, backups: 3, stem: LavaGrpc, groups: [1, 1, 2], ports: [18548, 18549, 18550, 18563, 18564, 18565] }
  lava-sim-rest: { chain: lava/rest, interface: rest, providers: 6, backups: 3, stem: LavaRest, groups: [1, 1, 2], ports: [18551, 18552, 18553, 18566, 18567, 18568] }
  lava-sim-tm: { chain: lava/tendermintrpc, interface: tendermintrpc, providers: 6, backups: 3, stem: LavaTm, groups: [1, 1, 2], ports: [18554, 18555, 18556, 18569, 18570, 18571] }
  eth-duo-sim: { chain: eth, providers: 2, stem: EthDuo, roles: [High, Low], ports: [18586, 18587] }
  eth-best-sim: { chain: eth, providers: 3, stem: Eth, roles: [Best], ports: [18588, 18589, 18590] }
  eth-priority-sim: { chain: eth, providers: 3, stem: Eth, roles: [Priority], ports: [18591, 18592, 18593] }
  eth-precedence-sim: { chain: eth, providers: 2, stem: Eth, roles: [Precedence], ports: [18594, 18595] }
  eth-cv-sim: { chain: eth, providers: 6, stem: EthCv, groups: [1, 1, 2, 2, 3, 3], ports: [18596, 18597, 18598, 18599, 18600, 18601] }
  lava-cv-rest-sim: { chain: lava/rest, interface: rest, providers: 6, stem: LavaCvRest, groups: [1, 1, 2, 2, 3, 3], ports: [18602, 18603, 18604, 18605, 18606, 18607] }
  lava-cv-tm-sim: { chain: lava/tendermintrpc, interface: tendermintrpc, providers: 6, stem: LavaCvTm, groups: [1, 1, 2, 2, 3, 3], ports: [18608, 18609, 18610, 18611, 18612, 18613] }
  eth-cache-writer-sim: { chain: eth, providers: 6, backups: 3, stem: EthCacheWriter, ports: [18614, 18615, 18616, 18617, 18618, 18619] }
  eth-cache-reader-sim: { chain: eth, providers: 6, backups: 3, stem: EthCacheReader, ports: [18620, 18621, 18622, 18623, 18624, 18625] }
  eth-resp-sim: { chain: eth, providers: 3, stem: EthResp, ports: [18626, 18627, 18628] }
  eth-failover-prodlimits-sim: { chain: eth, providers: 6, backups: 3, stem: EthFailoverProdlimits, ports: [18629, 18630, 18631, 18632, 18633, 18634] }
  eth-failover-timing-sim: { chain: eth, providers: 3, stem: EthFailoverTiming, ports: [18635, 18636, 18637] }
  eth-failover-twoaddr-sim: { chain: eth, providers: 1, stem: EthFailoverTwoaddr, roles: [Solo], ports: [[18638, 18639]] }
  eth-failover-real-sim: { chain: eth, providers: 3, stem: EthFailoverReal, ports: [18640, 18641, 18642], ws_ports: [18670, 18671, 18672] }
  eth-failover-cv-sim: { chain: eth, providers: 3, stem: EthFailoverCv, groups: [1, 2, 3], ports: [18643, 18644, 18645] }
  eth-failover-archive-sim: { chain: eth, providers: 6, backups: 3, stem: EthFailoverArchive, ports: [18646, 18647, 18648, 18649, 18650, 18651] }
  eth-failover-mixed-sim: { chain: eth, providers: 6, backups: 3, stem: EthFailoverMixed, ports: [18652, 18653, 18654, 18655, 18656, 18657] }
  eth-failover-excluded-sim: { chain: eth, providers: 4, backups: 2, stem: EthFailoverExcluded, ports: [18658, 18659, 18660, 18661] }
  eth-failover-ineligible-sim: { chain: eth, providers: 4, backups: 2, stem: EthFailoverIneligible, ports: [18662, 18663, 18664, 18665] }
  eth-failover-noarchive-sim: { chain: eth, providers: 4, backups: 2, stem: EthFailoverNoarchive, ports: [18666, 18667, 18668, 18669] }
  eth-failover-benchafter-sim: { chain: eth, providers: 3, stem: EthFailoverBenchafter, ports: [18673, 18674, 18675] }
  lava-failover-rest-sim: { chain: lava/rest, interface: rest, providers: 6, backups: 3, stem: LavaFailoverRest, ports: [18676, 18677, 18678, 18679, 18680, 18681] }
  lava-failover-grpc-sim: { chain: lava/grpc, interface: grpc, providers: 6, backups: 3, stem: LavaFailoverGrpc, ports: [18682, 18683, 18684, 18685, 18686, 18687] }
  eth-failover-sim: { chain: eth, providers: 6, backups: 3, stem: EthFailover, ports: [18688, 18689, 18690, 18691, 18692, 18693] }
  eth-failover-solo-sim: { chain: eth, providers: 1, stem: EthFailover, roles: [Solo], ports: [18694] }
  btc-failover-sim: { chain: btc, providers: 3, stem: BtcFailover, ports: [18695, 18696, 18697] }
  solana-failover-sim: { chain: solana, providers: 3, stem: SolanaFailover, ports: [18698, 18699, 18700] }
  eth-idle-sim: { chain: eth, providers: 2, stem: EthIdle, ports: [18701, 18702] }
  eth-failover-backuparchive-sim: { chain: eth, providers: 4, backups: 2, stem: EthFailoverBackuparchive, ports: [18703, 18704, 18705, 18706] }
  eth-failover-archiveless-sim: { chain: eth, providers: 4, backups: 2, stem: EthFailoverArchiveless, ports: [18707, 18708, 18709, 18710] }
  sui-graphql-sim: { chain: sui, providers: 3, stem: SuiGraphql, ports: [18711, 18712, 18713] }
  sui-failover-graphql-sim: { chain: sui, providers: 6, backups: 3, stem: SuiFailoverGraphql, ports: [18714, 18715, 18716, 18717, 18718, 18719] }
  sui-cache-graphql-sim: { chain: sui, providers: 3, stem: SuiCacheGraphql, ports: [18720, 18721, 18722] }
  sui-cv-graphql-sim: { chain: sui, providers: 6, stem: SuiCvGraphql, groups: [1, 1, 2, 2, 3, 3], ports: [18723, 18724, 18725, 18726, 18727, 18728] }
