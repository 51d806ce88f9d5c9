//! An exit that the host takes between launches. One thread tests the data, and only its answer is downloaded.

use crate::lower::{Lowering, malformed};
use polyopt_isl::Result;
use polyopt_model::{Address, Buffer, Computation, Control, Kind, Node, Sharing, Type};

impl Lowering<'_> {
    pub(in crate::lower) fn control_on_host(&mut self, statement: &Computation<Address>) -> Result<Node> {
        let (leave, last) = match (statement.control(), statement.ops.last()) {
            (Some(Control::Continue), Some(last)) => (Node::Break, last),
            (Some(Control::Expect), Some(last)) => (Node::Abandon, last),
            (Some(Control::Checkpoint), _) => return Ok(Node::NOTHING),
            _ => return Err(malformed("a statement outside all kernels")),
        };
        let answer = self.add_buffer(Buffer::Heap { name: "goes_on".into(), bytes: 1.into(), sharing: Sharing::Team });
        let copy = self.add_buffer(Buffer::HostCopy { name: "goes_on.host".into(), of: answer });
        let [answer_at, copy_at] = [answer, copy].map(|buffer| Address { buffer, offset: 0.into() });

        let (mut test, mut read) = (statement.slice(last.args[0]), Computation::default());
        test.add(Kind::Store(answer_at), Type::BOOL, &[test.ops.len() - 1]);
        read.add(Kind::Load(copy_at), Type::BOOL, &[]);
        let launch = self.plain_launch(1, 1, |_, _| Ok(Node::Run(test, None)))?;
        Ok(Node::Block(vec![launch, Node::Download(copy), Node::when(read, Node::NOTHING, leave)]))
    }
}
