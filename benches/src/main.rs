//! The parts of the benchmarks that are written in Rust. `benches/run` calls them.

mod floor;
mod virtual_time;
mod websocket;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

fn main() -> Outcome {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["virtual-time"] => virtual_time::table(),
        ["hyper-floor", port] => floor::serve(port.parse()?),
        ["ws-calls", url, sockets, seconds] => websocket::calls(url, sockets.parse()?, seconds.parse()?),
        ["ws-pushes", url, sockets, pushes] => websocket::pushes(url, sockets.parse()?, pushes.parse()?),
        _ => Err("benches/run knows the arguments".into()),
    }
}
