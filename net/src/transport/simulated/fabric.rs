//! What lies between the simulated hosts: latency, partitions and resets.

use std::cell::RefCell;
use std::collections::{BTreeMap, VecDeque};
use std::net::{IpAddr, Ipv4Addr};
use std::ops::RangeInclusive;
use std::pin::Pin;
use std::sync::atomic::{AtomicU64, Ordering};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use chainsim_engine::chance::{self, Stream};
use chainsim_engine::{Millis, millis};
use indexmap::IndexMap;
use rand::RngExt;
use tokio::time::{Instant, Sleep};
use turmoil_net::{EnterGuard, HostId, KernelConfig, Net, Packet, TcpFlags, TcpSegment, Transport};

use crate::transport::Launch;

pub const SERVERS: IpAddr = IpAddr::V4(Ipv4Addr::new(10, 0, 0, 1));
const CLIENTS: IpAddr = IpAddr::V4(Ipv4Addr::new(10, 0, 0, 2));
/// The size of a socket's receive buffer.
const WINDOW: usize = 64 << 10;

thread_local! {
    static FABRIC: RefCell<Option<Fabric>> = const { RefCell::new(None) };
}

/// The two hosts. `turmoil-net` visits every host for every packet, so there are no more.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Client,
    Server,
}

pub struct Fabric {
    /// Tells a socket whether its own simulation is the one that is running.
    pub run: u64,
    /// What is to serve each port once somebody connects to it.
    pub sleeping: BTreeMap<u16, Launch>,
    /// Every read goes through this, because a closed window reopens only after one read of half of it.
    pub scratch: Box<[u8]>,
    net: EnterGuard,
    hosts: [HostId; 2],
    seed: u64,
    latency: RangeInclusive<Millis>,
    start: Instant,
    /// The latencies between a caller and a port.
    links: IndexMap<(String, u16), Stream>,
    /// The links of the connections whose first packet is yet to be collected, in order.
    dialing: VecDeque<usize>,
    /// The number under which each port's listener is really bound. `turmoil-net` has no `SO_REUSEADDR`, so a port
    /// could not reopen under its own while anything was left of an old connection.
    bound: BTreeMap<u16, u16>,
    /// Connections, by the client's port.
    flows: BTreeMap<u16, Flow>,
    /// By arrival, and then in the order sent.
    in_flight: VecDeque<(Millis, Packet)>,
    /// The packets that wait at each partitioned port.
    held: BTreeMap<u16, Vec<Packet>>,
    /// Whether a socket may have something to send.
    stirred: bool,
    sent: Vec<Packet>,
    alarm: Pin<Box<Sleep>>,
    alarm_at: Option<Millis>,
    carrier: Waker,
}

struct Flow {
    link: usize,
    /// The server's port, and the number under which it was bound when the first packet came.
    port: u16,
    bound: u16,
    /// For each side, when it last sent, and when that arrives.
    last: [Option<(Millis, Millis)>; 2],
    /// The side whose close is to be a reset.
    resets: Option<Side>,
}

/// Removes the fabric from its thread when dropped.
pub struct Installed(());

impl Drop for Installed {
    fn drop(&mut self) {
        drop(FABRIC.take());
    }
}

impl Fabric {
    pub fn install(seed: u64, latency: RangeInclusive<Millis>) -> Installed {
        static RUNS: AtomicU64 = AtomicU64::new(0);
        // Retransmission counts passes over the sockets and not time, so it is off, and no packet is ever lost.
        let config = KernelConfig::default().retx_threshold(u32::MAX).default_backlog(usize::MAX);
        let mut net = Net::with_config(config.mtu(2 * WINDOW as u32).recv_buf_cap(WINDOW));
        let hosts = [net.add_host(CLIENTS), net.add_host(SERVERS)];
        FABRIC.set(Some(Self {
            run: RUNS.fetch_add(1, Ordering::Relaxed),
            sleeping: BTreeMap::new(),
            scratch: vec![0; WINDOW].into(),
            net: net.enter(),
            hosts,
            seed,
            latency,
            start: Instant::now(),
            links: IndexMap::new(),
            dialing: VecDeque::new(),
            bound: BTreeMap::new(),
            flows: BTreeMap::new(),
            in_flight: VecDeque::new(),
            held: BTreeMap::new(),
            stirred: false,
            sent: Vec::new(),
            alarm: Box::pin(tokio::time::sleep(Duration::ZERO)),
            alarm_at: None,
            carrier: Waker::noop().clone(),
        }));
        Installed(())
    }

    pub fn try_with<T>(act: impl FnOnce(&mut Self) -> T) -> Option<T> {
        FABRIC.with_borrow_mut(|fabric| fabric.as_mut().map(act))
    }

    pub fn with<T>(act: impl FnOnce(&mut Self) -> T) -> T {
        Self::try_with(act).expect("the simulated network is used only inside its simulation, on its thread")
    }

    /// Makes the socket calls that follow belong to a host.
    pub fn enter(&mut self, side: Side) {
        self.net.set_current(self.hosts[side as usize]);
        self.stirred = true;
    }

    /// Says whose the connection is that has just sent its first packet.
    pub fn dial(&mut self, caller: &str, port: u16) {
        let entry = self.links.entry((caller.into(), port));
        self.dialing.push_back(entry.index());
        entry.or_insert_with(|| chance::stream(self.seed, &format!("link/{caller}/{port}")));
    }

    pub fn note_bound(&mut self, port: u16, bound: u16) {
        self.bound.retain(|_, other| *other != bound);
        self.bound.insert(port, bound);
    }

    pub fn reset_on_close(&mut self, client_port: u16, side: Side) {
        self.flows.entry(client_port).and_modify(|flow| flow.resets = Some(side));
    }

    pub fn partition(&mut self, port: u16, partitioned: bool) {
        if partitioned {
            self.held.entry(port).or_default();
        } else {
            self.held.remove(&port).into_iter().flatten().for_each(|packet| self.deliver(packet));
            self.stirred = true;
        }
    }

    /// Puts what the hosts have sent in flight, and sets the alarm for the first arrival.
    pub fn collect(&mut self) {
        if !std::mem::take(&mut self.stirred) {
            return;
        }
        let mut sent = std::mem::take(&mut self.sent);
        self.net.egress_all(&mut sent);
        if !sent.is_empty() {
            let now = millis(self.start.elapsed());
            sent.drain(..).for_each(|packet| self.send(packet, now));
        }
        self.sent = sent;
        let Some(&(first, _)) = self.in_flight.front().filter(|(first, _)| self.alarm_at != Some(*first)) else {
            return;
        };
        self.alarm_at = Some(first);
        self.alarm.as_mut().reset(self.start + Duration::from_millis(first));
        if self.alarm.as_mut().poll(&mut Context::from_waker(&self.carrier)).is_ready() {
            self.carrier.wake_by_ref();
        }
    }

    fn send(&mut self, mut packet: Packet, now: Millis) {
        let Transport::Tcp(segment) = &mut packet.payload else { return };
        let (side, client_port) =
            if packet.src == CLIENTS { (Side::Client, segment.src_port) } else { (Side::Server, segment.dst_port) };
        if side == Side::Client && segment.flags.syn {
            let port = segment.dst_port;
            let flow =
                self.dialing.pop_front().map(|link| Flow { link, port, bound: 0, last: [None; 2], resets: None });
            self.flows.extend(flow.map(|flow| (client_port, flow)));
        }
        let Some(flow) = self.flows.get_mut(&client_port) else { return };
        if segment.flags.fin && flow.resets == Some(side) {
            // A stream cannot be aborted, so its FIN becomes a reset, for both ends.
            segment.flags = TcpFlags { rst: true, ..TcpFlags::default() };
            let back = TcpSegment { src_port: segment.dst_port, dst_port: segment.src_port, ..segment.clone() };
            self.net.deliver(Packet { src: packet.dst, dst: packet.src, ttl: 1, payload: Transport::Tcp(back) });
        }
        if side == Side::Server {
            segment.src_port = flow.port;
        }
        // What leaves together arrives together, and nothing overtakes: a segment out of order would be dropped.
        let arrival = match flow.last[side as usize] {
            Some((sent, arrival)) if sent == now => arrival,
            last => {
                let fixed = (self.latency.start() == self.latency.end()).then_some(*self.latency.start());
                let latency = fixed.unwrap_or_else(|| self.links[flow.link].random_range(self.latency.clone()));
                (now + latency).max(last.map_or(0, |(_, arrival)| arrival))
            }
        };
        flow.last[side as usize] = Some((now, arrival));
        self.in_flight.insert(self.in_flight.partition_point(|(other, _)| *other <= arrival), (arrival, packet));
    }

    fn deliver(&mut self, mut packet: Packet) {
        if let Transport::Tcp(segment) = &mut packet.payload
            && packet.src == CLIENTS
            && let Some(flow) = self.flows.get_mut(&segment.src_port)
        {
            if segment.flags.syn {
                // Nothing is ever bound to 0.
                flow.bound = self.bound.get(&flow.port).copied().unwrap_or(0);
            }
            segment.dst_port = flow.bound;
        }
        self.net.deliver(packet);
    }

    /// The task that hands packets over as they arrive. It never ends.
    pub fn poll_arrivals(&mut self, cx: &mut Context) -> Poll<()> {
        self.carrier.clone_from(cx.waker());
        let now = millis(self.start.elapsed());
        while let Some((_, packet)) = self.in_flight.pop_front_if(|(arrival, _)| *arrival <= now) {
            let Transport::Tcp(segment) = &packet.payload else { continue };
            match self.held.get_mut(if packet.src == SERVERS { &segment.src_port } else { &segment.dst_port }) {
                Some(held) => held.push(packet),
                None => self.deliver(packet),
            }
        }
        (self.alarm_at, self.stirred) = (None, true);
        Poll::Pending
    }
}
