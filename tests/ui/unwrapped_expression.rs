use spirv_asm::spirv_asm;

struct Compiler {
    builder: spirv_asm::splice::Splicer,
    uint: u32,
    ids: Vec<u32>,
}

impl Compiler {
    fn emit(&mut self, pair: (u32, u32)) {
        let _ = spirv_asm!(self.builder => { %one = OpConstant #self.uint 1 });
        let _ = spirv_asm!(self.builder => { %sum = OpIAdd #pair.0 #self.ids[1] #first(self.uint, 2) });
        let _ = spirv_asm!(self.builder => { %all = OpTypeStruct #(#self.ids)* });
    }
}

fn main() {
    let _ = spirv_asm! {
        #![infer]
        OpCapability Linkage
        %most = OpConstant %uint #u32::MAX
        %size = OpConstant %ulong #size_of::<Vec<u8>>()
    };
}
