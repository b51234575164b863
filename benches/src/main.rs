//! The parts of the benchmarks that are written in Rust. `benches/run` calls them.

mod explore;
mod floor;
mod grpc;
mod library;
mod timing;
mod virtual_time;
mod websocket;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

fn main() -> Outcome {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["virtual-time"] => virtual_time::table(),
        ["library"] => library::table(),
        ["explore"] => explore::table(),
        ["hyper-floor", port] => floor::serve(port.parse()?),
        ["tonic-floor", reply_bytes, port] => grpc::floor(reply_bytes.parse()?, port.parse()?),
        ["grpc-calls", url, height, connections, seconds] => {
            grpc::calls(url.parse()?, height.parse()?, connections.parse()?, seconds.parse()?)
        }
        ["ws-calls", url, sockets, seconds] => websocket::calls(url, sockets.parse()?, seconds.parse()?),
        ["ws-pushes", url, sockets, pushes] => websocket::pushes(url, sockets.parse()?, pushes.parse()?),
        _ => Err("benches/run knows the arguments".into()),
    }
}
