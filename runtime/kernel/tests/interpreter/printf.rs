//! `printf`, against the text that C and OpenCL C prescribe.

use raddle_kernel::ir::{Global, GlobalId, Module, Space, Type, eval};
use raddle_kernel::{Globals, printf};

type Value = (Type, u64);

fn constant(text: &[u8]) -> Global {
    let mut global = Global::new(Space::Constant, text.len() as u64, 1);
    global.initial = text.to_vec();
    global
}

/// What is printed, or `None` for -1. A `Constant` pointer is an offset into "text", which has no
/// zero at its end.
fn print(format: &str, values: &[Value]) -> Option<String> {
    let globals = vec![constant(b"text"), constant(format!("{format}\0unseen").as_bytes())];
    let globals = Globals::new(&Module::of_globals(globals)).unwrap();
    let address = |index| globals.address(GlobalId::new(index)) as u64;
    let base = |ty| if ty == Type::Ptr(Space::Constant) { address(0) } else { 0 };
    let values: Vec<Value> = values.iter().map(|&(ty, bits)| (ty, base(ty) + bits)).collect();
    let mut out = b">".to_vec();
    let status = printf::format(&globals, address(1), &values, &mut out);
    assert!(status == 0 || status == -1 && out == b">", "{format}");
    (status == 0).then(|| String::from_utf8(out.split_off(1)).unwrap())
}

fn int(value: i32) -> Value {
    (Type::I32, (value as u32).into())
}

fn float(ty: Type, value: f64) -> Value {
    (ty, eval::from_f64(ty, value))
}

#[test]
fn integers_follow_their_flags_width_precision_and_length() {
    let cases = [
        ("%d|%i|%u", -7, "-7|-7|4294967289"),
        ("%5d|%-5d|%05d|%-05d", -42, "  -42|-42  |-0042|-42  "),
        ("%+d|% d|%+ d|%+u", 42, "+42| 42|+42|42"),
        ("%.4d|%07.4d|%.d", 42, "0042|   0042|42"),
        ("%d|%.0d|%#x|%#o|%#.0o", 0, "0||0|0|0"),
        ("%x|%#X|%#06x|%o|%#o|%#.5o", 255, "ff|0XFF|0x00ff|377|0377|00377"),
        ("%hhd|%hhu|%hd|%hx", 0x1_ff80, "-128|128|-128|ff80"),
        ("%c|%3c|100%%", 65, "A|  A|100%"),
    ];
    for (format, value, text) in cases {
        assert_eq!(print(format, &[int(value); 6]).unwrap(), text, "{format}");
    }
    let least = [(Type::I64, 1 << 63); 2];
    assert_eq!(print("%ld %lx", &least).unwrap(), "-9223372036854775808 8000000000000000");
}

#[test]
fn floats_follow_their_flags_width_and_precision() {
    let cases = [
        ("%f|%.0f|%#.0f|%08.2f|%+.1f", 2.5, "2.500000|2|2.|00002.50|+2.5"),
        ("%e|%.0e|%#.0E|%g", -1234.5, "-1.234500e+03|-1e+03|-1.E+03|-1234.5"),
        ("%f|%e|%g|%a", -0.0, "-0.000000|-0.000000e+00|-0|-0x0p+0"),
        ("%g|%#g|%.3g|%.0g", 100000.0, "100000|100000.|1e+05|1e+05"),
        ("%g|%.7G", 999999.5, "1e+06|999999.5"),
        ("%g|%#.2g", 0.0001, "0.0001|0.00010"),
        ("%G|%e", 1e-300, "1E-300|1.000000e-300"),
        ("%a|%.1a|%.0a|%#.0a|%A", 1.90625, "0x1.e8p+0|0x1.ep+0|0x2p+0|0x2.p+0|0X1.E8P+0"),
        ("%a|%.15a|%010a", 0.5, "0x1p-1|0x1.000000000000000p-1|0x00001p-1"),
        ("%a", 5e-324, "0x1p-1074"),
        ("%f|%05F|%-5g|", f64::NEG_INFINITY, "-inf| -INF|-inf |"),
        ("%f|%A", f64::NAN, "nan|NAN"),
    ];
    for (format, value, text) in cases {
        assert_eq!(print(format, &[float(Type::F64, value); 5]).unwrap(), text, "{format}");
    }
    let narrow = [float(Type::F16, 0.1), float(Type::F32, 0.1)];
    assert_eq!(print("%f %.9f", &narrow).unwrap(), "0.099976 0.100000001");
}

#[test]
fn a_vector_is_its_components_with_commas() {
    let floats = [1.0, 2.0, 3.5].map(|value| float(Type::F32, value));
    assert_eq!(print("(%4.1v3hlf)", &floats).unwrap(), "( 1.0, 2.0, 3.5)");
    let bytes = [0xfa, 1, 0xfa, 1].map(|bits| (Type::I8, bits));
    assert_eq!(print("%#v2hhx %v2hhd", &bytes).unwrap(), "0xfa,0x1 -6,1");
}

#[test]
fn a_string_ends_with_its_variable() {
    let text = |offset| (Type::Ptr(Space::Constant), offset);
    assert_eq!(print("%s|%5.2s|%-4s|", &[text(0), text(0), text(3)]).unwrap(), "text|   te|t   |");
    assert_eq!(print("%s", &[text(4)]), None);
    assert_eq!(print("%p", &[(Type::Ptr(Space::Global), 0x1230)]).unwrap(), "0x1230");
}

#[test]
fn a_mismatch_prints_nothing() {
    for format in ["a%", "%q", "%n", "%f", "%s", "%d %d %d", "%v4d", "%v5d", "%v2c", "%v", "%*d"] {
        assert_eq!(print(format, &[int(1); 2]), None, "{format}");
    }
    assert_eq!(print("%99999999999999999999999d", &[int(1)]), None);
    assert_eq!(print("%.2000000000f", &[float(Type::F64, 1.0)]), None);
    assert_eq!(print("%d", &[float(Type::F64, 1.0)]), None);
    assert_eq!(print("%s", &[(Type::Ptr(Space::Global), 8)]), None);
}
