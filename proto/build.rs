//! Compiles the Cosmos SDK's and CometBFT's published `.proto` files to descriptors, with no `protoc`.

use std::env::var;
use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::Command;

/// The crates of generated Cosmos types hold no descriptors. This one ships the sources: SDK 0.50, CometBFT 0.38.
const SOURCES: &str = "celestia-proto";

const FILES: [&str; 11] = [
    "cosmos/auth/v1beta1/query.proto",
    "cosmos/bank/v1beta1/query.proto",
    "cosmos/bank/v1beta1/tx.proto",
    "cosmos/base/node/v1beta1/query.proto",
    "cosmos/crypto/ed25519/keys.proto",
    "cosmos/crypto/secp256k1/keys.proto",
    "cosmos/staking/v1beta1/query.proto",
    "cosmos/staking/v1beta1/tx.proto",
    "cosmos/tx/v1beta1/service.proto",
    "consensus.proto",
    // Last, or its package would hide the top-level `tendermint` from the files of `cosmos.base`.
    "cosmos/base/tendermint/v1beta1/query.proto",
];

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=src/consensus.proto");
    let mut compiler = protox::Compiler::new([sources()?, "src".into()])?;
    let descriptors = compiler.include_imports(true).open_files(FILES)?.encode_file_descriptor_set();
    Ok(std::fs::write(Path::new(&var("OUT_DIR")?).join("descriptors.bin"), descriptors)?)
}

/// Where Cargo keeps that package's `.proto` files. Asking makes it fetch the package, and not build it.
fn sources() -> Result<PathBuf, Box<dyn Error>> {
    let arguments = ["metadata", "--format-version=1", "--features=sources", "--filter-platform", &var("TARGET")?];
    let output = Command::new(var("CARGO")?).args(arguments).output()?;
    let metadata: serde_json::Value = serde_json::from_slice(&output.stdout)
        .map_err(|_| format!("cargo metadata failed: {}", String::from_utf8_lossy(&output.stderr)))?;
    let package = metadata["packages"].as_array().into_iter().flatten().find(|package| package["name"] == SOURCES);
    let manifest = package.and_then(|package| package["manifest_path"].as_str());
    Ok(Path::new(manifest.ok_or(format!("Cargo does not list {SOURCES}"))?).with_file_name("vendor"))
}
