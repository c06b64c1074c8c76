//! Makes a large output on one core while another hands it to the system.

use std::io::{self, Write};
use std::sync::mpsc::{SyncSender, sync_channel};
use std::thread;

const PIECES_AHEAD: usize = 8;

/// Does what `produce(out)` does. Each write becomes a message, so the writes should be large.
pub fn write_behind<T: Send>(
    out: &mut dyn Write,
    produce: impl Fn(&mut dyn Write) -> io::Result<T> + Sync,
) -> io::Result<T> {
    if !thread::available_parallelism().is_ok_and(|cores| cores.get() > 1) {
        return produce(out);
    }
    thread::scope(|scope| {
        let (sender, pieces) = sync_channel(PIECES_AHEAD);
        let Ok(producer) = thread::Builder::new().spawn_scoped(scope, || produce(&mut Pieces(sender))) else {
            return produce(out);
        };
        // An error drops the receiver, which stops the producer.
        pieces.into_iter().try_for_each(|piece| out.write_all(&piece))?;
        producer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

struct Pieces(SyncSender<Vec<u8>>);

impl Write for Pieces {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.send(bytes.into()).map(|()| bytes.len()).map_err(|_| io::ErrorKind::BrokenPipe.into())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[test]
fn the_pieces_arrive_in_order_and_a_full_output_stops_the_producer() {
    let produce = |out: &mut dyn Write| (0..=u8::MAX).try_for_each(|byte| out.write_all(&[byte]));
    let mut whole = Vec::new();
    write_behind(&mut whole, produce).unwrap();
    assert_eq!(whole, Vec::from_iter(0..=u8::MAX));
    let error = write_behind(&mut [0; 10].as_mut_slice(), produce).unwrap_err();
    assert_eq!(error.kind(), io::ErrorKind::WriteZero);
}
