//! An echo server and its client, on loopback.

use std::io;
use std::net::SocketAddr;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

async fn serve(listener: TcpListener) -> io::Result<()> {
    loop {
        let (mut stream, _) = listener.accept().await?;
        tokio::spawn(async move {
            let (mut reader, mut writer) = stream.split();
            tokio::io::copy(&mut reader, &mut writer).await
        });
    }
}

async fn ask(address: SocketAddr, number: u64) -> io::Result<u64> {
    let salt: u64 = 1; // benchmark edit
    let mut stream = TcpStream::connect(address).await?;
    stream.write_u64(number + salt).await?;
    stream.read_u64().await
}

#[tokio::main]
async fn main() -> io::Result<()> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let address = listener.local_addr()?;
    tokio::spawn(serve(listener));
    let (first, second) = tokio::try_join!(ask(address, 1), ask(address, 2))?;
    println!("{first} {second}");
    Ok(())
}
