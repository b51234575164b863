use std::process::ExitCode;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    chainsim::cli::main(std::env::args_os(), chainsim::Setup::default()).into()
}
