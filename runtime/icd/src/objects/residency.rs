//! Which places have which bytes of a storage up to date.

use std::ops::Range;

use raddle::Point;

/// Segments that cover the storage, in order.
pub struct Residency(Vec<Segment>);

#[derive(Clone)]
pub struct Segment {
    pub bytes: Range<usize>,
    places: Vec<State>,
}

#[derive(Clone)]
enum State {
    Stale,
    Arriving(Point),
    Current,
}

impl Residency {
    /// Bytes that are at the place `first` alone. With none they are undefined, so any copy will do.
    pub fn new(size: usize, places: usize, first: Option<usize>) -> Self {
        let mut segment = Segment { bytes: 0..size, places: vec![State::Current; places] };
        if let Some(first) = first {
            segment.keep_only(first);
        }
        Self(vec![segment])
    }

    /// Segments that cover just `bytes`.
    pub fn segments(&mut self, bytes: Range<usize>) -> &mut [Segment] {
        let (first, end) = (self.cut(bytes.start), self.cut(bytes.end));
        &mut self.0[first..end]
    }

    /// Forgets the copies that have arrived, and joins neighbours that are alike.
    pub fn tidy(&mut self) {
        for state in self.0.iter_mut().flat_map(|segment| &mut segment.places) {
            if matches!(state, State::Arriving(point) if matches!(point.outcome(), Some(Ok(())))) {
                *state = State::Current;
            }
        }
        self.0.dedup_by(|next, last| {
            let alike = last.places.iter().zip(&next.places).all(|states| {
                matches!(states, (State::Stale, State::Stale) | (State::Current, State::Current))
            });
            if alike {
                last.bytes.end = next.bytes.end;
            }
            alike
        });
    }

    /// Makes a segment start at `byte`, unless that is the end, and gives its index.
    fn cut(&mut self, byte: usize) -> usize {
        let index = self.0.partition_point(|segment| segment.bytes.end <= byte);
        let Some(segment) = self.0.get_mut(index).filter(|s| s.bytes.start < byte) else {
            return index;
        };
        let rest = Segment { bytes: byte..segment.bytes.end, places: segment.places.clone() };
        segment.bytes.end = byte;
        self.0.insert(index + 1, rest);
        index + 1
    }
}

impl Segment {
    /// Whether it is at `place`, or on its way there.
    pub fn is_at(&self, place: usize) -> bool {
        !matches!(self.places[place], State::Stale)
    }

    /// The first place that has it.
    pub fn source(&self) -> usize {
        (0..self.places.len()).find(|&place| self.is_at(place)).expect("it is always somewhere")
    }

    /// What must be waited for before it is used at `place`.
    pub fn arrival(&self, place: usize) -> &[Point] {
        match &self.places[place] {
            State::Arriving(point) => std::slice::from_ref(point),
            _ => &[],
        }
    }

    pub fn send_to(&mut self, place: usize, arrival: Point) {
        self.places[place] = State::Arriving(arrival);
    }

    /// Notes that it is about to be written at `place`.
    pub fn keep_only(&mut self, place: usize) {
        let kept = if self.is_at(place) { self.places[place].clone() } else { State::Current };
        self.places.fill(State::Stale);
        self.places[place] = kept;
    }
}
