//! What an image's bytes stand for, worked out in doubles from the name of its format.

use std::array::from_fn;

use half::f16;
use raddle_kernel::image::{Addressing, Filter, Format, ImageKind, Sampler};

/// One channel of a texel.
pub struct Field {
    /// The components that it is read as. It is written from the first.
    pub components: &'static [usize],
    shift: u32,
    bits: u32,
    /// `unorm`, `snorm`, `srgb`, `i`, `u` or `f`.
    kind: String,
}

pub fn fields(format: Format) -> Vec<Field> {
    let (order, ty) = (format.order().to_string(), format.channel_type().to_string());
    let (kind, digits) = ty.split_at(ty.find(|c: char| c.is_ascii_digit()).unwrap_or(0));
    let packed: &[(u32, u32)] = match digits {
        "565" => &[(11, 5), (5, 6), (0, 5)],
        "555" => &[(10, 5), (5, 5), (0, 5)],
        "101010" => &[(20, 10), (10, 10), (0, 10)],
        "1010102" => &[(22, 10), (12, 10), (2, 10), (0, 2)],
        _ => &[],
    };
    let letters = match order.as_str() {
        "intensity" => "I",
        "luminance" => "L",
        "depth" => "R",
        order => order.trim_start_matches('s').trim_end_matches('x'),
    };
    let field = |(letter, place): (char, u32)| {
        let width = digits.parse().unwrap_or(0);
        let (shift, bits) = packed.get(place as usize).copied().unwrap_or((place * width, width));
        let components: &[usize] = match letter {
            'R' => &[0],
            'G' => &[1],
            'B' => &[2],
            'A' => &[3],
            'L' => &[0, 1, 2],
            _ => &[0, 1, 2, 3],
        };
        let is_curved = order.starts_with('s') && letter != 'A';
        Field { components, shift, bits, kind: if is_curved { "srgb" } else { kind }.to_owned() }
    };
    letters.chars().zip(0..).map(field).collect()
}

impl Field {
    /// The greatest integer that it holds.
    fn top(&self) -> f64 {
        ((1u64 << (self.bits - u32::from(self.is_signed()))) - 1) as f64
    }

    fn is_signed(&self) -> bool {
        matches!(self.kind.as_str(), "snorm" | "i")
    }

    /// The integer or float that it holds in `texel`.
    pub fn stored(&self, texel: &[u8]) -> f64 {
        let whole = texel.iter().rfold(0u128, |bits, &byte| bits << 8 | u128::from(byte));
        let bits = (whole >> self.shift) as u64 & ((1 << self.bits) - 1);
        match (self.kind.as_str(), self.bits) {
            ("f", 16) => f16::from_bits(bits as u16).to_f64(),
            ("f", _) => f32::from_bits(bits as u32).into(),
            _ if bits as f64 > self.top() => bits as f64 - 2.0 * (self.top() + 1.0),
            _ => bits as f64,
        }
    }

    pub fn read(&self, texel: &[u8]) -> f64 {
        let stored = self.stored(texel);
        match (self.kind.as_str(), stored / self.top()) {
            ("unorm" | "snorm", fraction) => fraction.max(-1.0),
            ("srgb", dark @ ..=0.04045) => dark / 12.92,
            ("srgb", light) => ((light + 0.055) / 1.055).powf(2.4),
            _ => stored,
        }
    }

    /// How far a read may be from `value`.
    pub fn tolerance(&self, value: f64) -> f64 {
        match self.kind.as_str() {
            "unorm" | "snorm" => 1.5 * f64::from(f32::EPSILON) * value.abs(),
            // Half a step of the stored byte.
            "srgb" => (0.5 / 255.0 * 2.4 / 1.055 * value.powf(1.4 / 2.4)).max(0.5 / 255.0 / 12.92),
            _ => 0.0,
        }
    }

    /// What a write of `value` would store if it were not rounded, and how far it may be from that.
    pub fn written(&self, value: f64) -> (f64, f64) {
        let top = self.top();
        let least = if self.is_signed() { -top - 1.0 } else { 0.0 };
        let scaled = |x: f64| (if x.is_nan() { 0.0 } else { (x * top).clamp(least, top) }, 0.6);
        match self.kind.as_str() {
            // Both of the two least integers stand for -1.
            "snorm" if value < -1.0 => (-top - 0.5, 0.5),
            "unorm" | "snorm" => scaled(value),
            "srgb" if value < 0.0031308 => scaled(12.92 * value),
            "srgb" => scaled(1.055 * value.powf(1.0 / 2.4) - 0.055),
            "f" if self.bits == 16 => (value, super::numbers::HALF.ulp(value).next_down()),
            "f" => (value, 0.0),
            _ => (value.clamp(least, top), 0.0),
        }
    }
}

/// An image in the host's memory.
pub struct Picture {
    pub kind: ImageKind,
    pub format: Format,
    pub size: [usize; 3],
    pub bytes: Vec<u8>,
    fields: Vec<Field>,
}

impl Picture {
    /// Random texels, after one of zeros and one of ones. Floats are small, and not subnormal.
    pub fn noise(kind: ImageKind, format: Format, size: [usize; 3]) -> Self {
        let length = size.iter().product::<usize>() * format.size();
        let (fields, mut random) = (fields(format), fastrand::Rng::with_seed(length as u64));
        let mut bytes = Vec::new();
        while bytes.len() < length {
            let number = (random.i32(-4000..4000) as f32 + 0.3) / 1000.0;
            match (fields[0].kind.as_str(), fields[0].bits, bytes.len() / format.size()) {
                ("f", 16, _) => bytes.extend(f16::from_f32(number).to_le_bytes()),
                ("f", ..) => bytes.extend(number.to_le_bytes()),
                (.., texel @ 0..3) => bytes.push([0, 0xff, 0x80][texel]),
                _ => bytes.push(random.u8(..)),
            }
        }
        Self { kind, format, size, bytes, fields }
    }

    /// The coordinates of each texel, in order.
    pub fn places(&self) -> Vec<[i32; 4]> {
        let [width, height, depth] = self.size;
        let place = |i: usize| [i % width, i / width % height, i / width / height, 0];
        (0..width * height * depth).map(|i| place(i).map(|at| at as i32)).collect()
    }

    /// The colour of a texel, or of the border if there is none there.
    pub fn color(&self, at: [i64; 3]) -> [f64; 4] {
        let mut color = [0.0, 0.0, 0.0, 1.0];
        if (0..3).any(|axis| !(0..self.size[axis] as i64).contains(&at[axis])) {
            let has_alpha = self.fields.iter().any(|field| field.components.contains(&3));
            let is_clear = has_alpha || self.format.order().to_string().ends_with('x');
            return if is_clear { [0.0; 4] } else { color };
        }
        let [x, y, z] = at.map(|at| at as usize);
        let index = x + self.size[0] * (y + self.size[1] * z);
        let texel = &self.bytes[index * self.format.size()..][..self.format.size()];
        for field in &self.fields {
            field.components.iter().for_each(|&component| color[component] = field.read(texel));
        }
        color
    }

    /// The sum of the texels round `at`, each times its weight.
    pub fn sample(&self, sampler: Sampler, at: [f32; 4]) -> [f64; 4] {
        let [xs, ys, zs] = from_fn(|axis| self.weights(sampler, axis, at[axis].into()));
        let mut sum = [0.0; 4];
        for corner in 0..8 {
            let [(x, a), (y, b), (z, c)] = [xs[corner & 1], ys[corner >> 1 & 1], zs[corner >> 2]];
            let color = self.color([x, y, z]);
            sum = from_fn(|i| sum[i] + a * b * c * color[i]);
        }
        sum
    }

    fn weights(&self, sampler: Sampler, axis: usize, s: f64) -> [(i64, f64); 2] {
        let size = self.size[axis] as i64;
        if axis >= self.kind.dimensions() {
            return [((s.round_ties_even() as i64).clamp(0, size - 1), 0.5); 2];
        }
        let u = if sampler.normalized { s * size as f64 } else { s };
        let u = if sampler.filter == Filter::Linear { u - 0.5 } else { u.floor() };
        [(u.floor(), 1.0 - (u - u.floor())), (u.floor() + 1.0, u - u.floor())].map(|(i, weight)| {
            let (i, of_two) = (i as i64, (i as i64).rem_euclid(2 * size));
            let index = match sampler.addressing {
                Addressing::Clamp => i,
                Addressing::Repeat => i.rem_euclid(size),
                Addressing::MirroredRepeat => of_two.min(2 * size - 1 - of_two),
                _ => i.clamp(0, size - 1),
            };
            (index, weight)
        })
    }
}
