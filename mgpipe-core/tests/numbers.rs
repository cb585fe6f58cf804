//! A catalogue of another crate's may hold every integer and float of a fixed size.

use mgpipe_core::record::{self, NoStaging, TailOf};
use mgpipe_core::text::{Line, Style};

mod meter {
    mgpipe_core::catalogue! {
        pub trait Meter {
            1 Notice Never read Read {
                a: u128, b: i128, c: u64, d: i64, e: f64, f: u32, g: i32, h: f32, i: u16, j: i16, k: [u8; 8], l: [i8; 8],
                m: [f64; 1],
            } + rest: [i64];
        }
    }
}

#[repr(align(8))]
struct Wire([u8; 112]);

impl meter::Sink for Wire {
    fn send<C: meter::Call>(&mut self, call: &C, tail: TailOf<'_, C>) {
        assert_eq!(record::write(call, tail, &mut self.0), Some(self.0.len()));
    }
}

#[test]
fn each_number_is_decoded_and_shown_whole() {
    let (a, b, c, d, e) = (u128::MAX, i128::MIN, u64::MAX, i64::MIN, 0.1);
    let call = meter::Read { a, b, c, d, e, f: 1, g: -2, h: 0.1, i: 3, j: -4, k: [5; 8], l: [-6; 8], m: [f64::NAN] };
    let (mut sent, mut decoded) = (Wire([0; _]), Wire([0; _]));
    meter::Meter::read(&mut sent, &call, &[-7]);
    meter::decode(&sent.0, &NoStaging, &mut decoded).unwrap();
    assert_eq!(
        Line::new(meter::CALLS, &decoded.0, Style::Text).unwrap().to_string(),
        format!(
            "read a={a} b={b} c={c} d={d} e=0.1 f=1 g=-2 h=0.1 i=3 j=-4 k=[5,5,5,5,5,5,5,5] \
             l=[-6,-6,-6,-6,-6,-6,-6,-6] m=[NaN] rest=[-7]"
        )
    );
}
