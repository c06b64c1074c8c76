//! `EXPECT`.

use std::rc::Rc;

use super::Reader;
use crate::script::probes::{Comparison, Measure, Probe, Test, amount, tolerances};
use crate::script::words::Word;
use crate::script::{Mistake, Parsed};

const COMPARISONS: [(&str, Comparison); 6] = [
    ("EQ", Comparison::Equal),
    ("NE", Comparison::NotEqual),
    ("LT", Comparison::Less),
    ("LE", Comparison::LessOrEqual),
    ("GT", Comparison::Greater),
    ("GE", Comparison::GreaterOrEqual),
];

const KINDS: [&str; 4] = ["IDX", "EQ_BUFFER", "RMSE_BUFFER", "EQ_HISTOGRAM_EMD_BUFFER"];

impl<'t> Reader<'t, '_> {
    pub(super) fn expectation(&mut self, command: Word<'t>) -> Parsed<Probe> {
        let buffer = self.buffers.read(&mut self.words)?;
        let kind = self.words.word("`IDX` or a comparison of buffers")?;
        let test = match kind.text {
            "IDX" => {
                let x = self.words.integer::<u32>("an offset")?.into();
                match self
                    .words
                    .peek()
                    .is_some_and(|word| word.text.starts_with(|first: char| first.is_ascii_digit()))
                {
                    true => self.colour(buffer, x, command)?,
                    false => self.values(buffer, x)?,
                }
            }
            "EQ_BUFFER" => {
                let other = self.buffers.read(&mut self.words)?;
                self.check_same_size(buffer, other, command)?;
                Test::SameBytes { other }
            }
            "RMSE_BUFFER" => self.near(buffer, Measure::RootMeanSquareError, command)?,
            "EQ_HISTOGRAM_EMD_BUFFER" => self.near(buffer, Measure::EarthMoversDistance, command)?,
            _ => return Err(kind.is_none_of("a kind of expectation", KINDS.into_iter())),
        };
        let data_type = self.script.buffers[buffer].data_type.clone();
        Ok(Probe { span: self.words.span_from(command), buffer, data_type, test: Rc::new(test) })
    }

    fn values(&mut self, buffer: usize, offset: u64) -> Parsed<Test> {
        let words = &mut self.words;
        let tolerances = if words.take("TOLERANCE") { tolerances(words)? } else { Vec::new() };
        let comparator = words.word("a comparator")?;
        let comparison = comparator.among("a comparator", &COMPARISONS)?;
        if comparison != Comparison::Equal && !tolerances.is_empty() {
            return Err(Mistake::new(comparator.span, "only `EQ` takes a tolerance"));
        }
        Ok(Test::Values {
            offset,
            comparison,
            tolerances,
            expected: self.script.buffers[buffer].data_type.numbers(words)?,
        })
    }

    fn colour(&mut self, buffer: usize, x: u64, command: Word<'_>) -> Parsed<Test> {
        let words = &mut self.words;
        let corner = [x, words.integer::<u32>("a row")?.into()];
        words.keyword("SIZE")?;
        let size = [words.integer::<u32>("a width")?.into(), words.integer::<u32>("a height")?.into()];
        let count = words.choice("`EQ_RGB` or `EQ_RGBA`", &[("EQ_RGB", 3), ("EQ_RGBA", 4)])?;
        let expected = (0..count)
            .map(|_| words.integer::<u8>("a colour component").map(f64::from))
            .collect::<Parsed<_>>()?;
        let tolerances = if words.take("TOLERANCE") { tolerances(words)? } else { Vec::new() };

        let span = words.span_from(command);
        let declared = &self.script.buffers[buffer];
        let data_type = &declared.data_type;
        if data_type.rows == 1 && data_type.format.is_none() || data_type.scalars() != data_type.rows {
            return Err(Mistake::unsupported(span, "a colour in a packed format, a scalar or a matrix"));
        }
        let elements = self.script.bytes_of(buffer).len() as u64 / data_type.stride;
        let [width, height] = declared.extent.unwrap_or([elements, 1]);
        if size.contains(&0) || corner[0] + size[0] > width || corner[1] + size[1] > height {
            return Err(Mistake::new(
                span,
                format!("this rectangle is empty, or lies outside the buffer of {width} by {height} pixels"),
            ));
        }
        Ok(Test::Colour { width, corner, size, tolerances, expected })
    }

    fn near(&mut self, buffer: usize, measure: Measure, command: Word<'_>) -> Parsed<Test> {
        let other = self.buffers.read(&mut self.words)?;
        self.check_alike(buffer, other, command)?;
        self.words.keyword("TOLERANCE")?;
        let most = amount(self.words.word("a tolerance")?)?;
        if measure == Measure::EarthMoversDistance && self.script.buffers[buffer].data_type.scalar_size() != 1
        {
            return Err(Mistake::new(
                self.words.span_from(command),
                "a histogram needs components of 8 bits",
            ));
        }
        Ok(Test::Near { other, measure, most })
    }
}
