//! Channels and their operations. All channels of a program carry one type of message, so any can stand for another.

use super::{Feature, Generator};

#[derive(Clone)]
pub struct Channel {
    pub name: String,
    /// It is certainly no rendezvous channel.
    pub buffered: bool,
}

impl Generator {
    pub fn global_channels(&mut self) {
        for _ in 0..self.rng.u32(1..3) {
            let field = self.pick(&["bit", "byte", "byte", "short", "int", "mtype"]);
            self.message.push(field);
        }
        if self.sometimes(Feature::Typedefs, 30) {
            self.message.push("Inner");
        }
        self.line("int inbox[2];");
        self.scope.scalars.push("inbox[0]".into());
        if self.has(Feature::Buffers) {
            let capacity = self.rng.u32(1..4);
            self.channel_declaration(capacity);
        }
        if self.has(Feature::Rendezvous) {
            self.channel_declaration(0);
        }
        if self.passes_channels() {
            let capacity = self.rng.u32(1..3);
            self.line(&format!("chan carrier = [{capacity}] of {{ chan }};"));
        }
    }

    pub fn local_channels(&mut self) {
        if self.sometimes(Feature::Buffers, 15) {
            self.channel_declaration(2);
        }
        if self.passes_channels() {
            self.terminated("chan link");
            self.terminated(&format!("link = {}", self.scope.channels[0].name));
            self.scope.channels.push(Channel { name: "link".into(), buffered: !self.has(Feature::Rendezvous) });
        }
    }

    fn passes_channels(&self) -> bool {
        self.has(Feature::ChannelPassing) && !self.scope.channels.is_empty()
    }

    fn channel_declaration(&mut self, capacity: u32) {
        let name = self.fresh("c");
        let (length, element) = if self.sometimes(Feature::Arrays, 30) { ("[2]", "[1]") } else { ("", "") };
        self.terminated(&format!("chan {name}{length} = [{capacity}] of {{ {} }}", self.message.join(", ")));
        self.scope.channels.push(Channel { name: format!("{name}{element}"), buffered: capacity > 0 });
    }

    pub fn channel(&mut self) -> Option<Channel> {
        self.rng.choice(&self.scope.channels).cloned()
    }

    fn fields(&mut self, mut field: impl FnMut(&mut Self) -> String) -> String {
        let kinds = self.message.clone().into_iter();
        let fields: Vec<_> = kinds.map(|kind| if kind == "Inner" { "record".into() } else { field(self) }).collect();
        fields.join(", ")
    }

    pub fn send(&mut self, channel: &Channel) -> String {
        let operator = if channel.buffered && self.chance(30) { "!!" } else { "!" };
        let value = |generator: &mut Self| {
            if generator.chance(50) {
                generator.rng.u32(..3).to_string()
            } else {
                format!("({})", generator.stored_value())
            }
        };
        format!("{}{operator}{}", channel.name, self.fields(value))
    }

    pub fn receive(&mut self, channel: &Channel) -> String {
        let operator = if channel.buffered && self.chance(30) { "??" } else { "?" };
        let pattern = self.pattern();
        if channel.buffered && self.chance(15) {
            format!("{}{operator}<{pattern}>", channel.name)
        } else {
            format!("{}{operator}{pattern}", channel.name)
        }
    }

    fn pattern(&mut self) -> String {
        // SPIN cannot undo a receive that cuts a value, or that names a variable twice.
        let mut unused = Some(format!("inbox[{} & 1]", self.pick(&["0", "1", "chosen"])));
        self.fields(|generator| match generator.rng.u32(..10) {
            0 | 1 => generator.pick(&["0", "1", "green"]).into(),
            2 => format!("eval({})", generator.value(0).replace("inbox[0]", "chosen")),
            3 => "_".into(),
            _ => unused.take().unwrap_or_else(|| "_".into()),
        })
    }

    pub fn poll(&mut self) -> Option<String> {
        let channel = self.channel().filter(|channel| channel.buffered)?;
        Some(format!("{}{}[{}]", channel.name, self.pick(&["?", "??"]), self.pattern()))
    }

    pub fn probe(&mut self, channel: &Channel) -> String {
        format!("{}({})", self.pick(&["empty", "nempty", "full", "nfull"]), channel.name)
    }

    /// Only global channels are passed, as a local one could vanish under its receiver.
    pub fn pass_channel(&mut self) -> Option<String> {
        self.scope.channels.iter().find(|channel| channel.name == "link")?;
        let globals = usize::from(self.has(Feature::Buffers)) + usize::from(self.has(Feature::Rendezvous));
        let passed = &self.scope.channels[self.rng.usize(..globals)].name;
        Some(match self.rng.u32(..5) {
            0 | 1 => format!("carrier!{passed}"),
            2 | 3 => "carrier?link".into(),
            _ => format!("link = {passed}"),
        })
    }
}
