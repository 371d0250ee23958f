"""CMake runs this with a folder and a target triple. It writes an object file there for each instruction set."""

import sys
from pathlib import Path
from typing import Any

from llvmlite import binding, ir

from localgen.runtime.products.codegen.attention import write_attend
from localgen.runtime.products.codegen.formats import FORMATS
from localgen.runtime.products.codegen.full_attention import CELLS, block_tokens, write_attend_fully
from localgen.runtime.products.codegen.instruction_sets import INSTRUCTION_SETS, InstructionSet
from localgen.runtime.products.codegen.language import I64
from localgen.runtime.products.codegen.multiply import record_bytes, write_multiply, write_quantize


def write_module(instructions: InstructionSet) -> Any:
    """Its one public symbol is a `Routines` of kernel/graph/routines.hpp."""
    module = ir.Module()
    fields = [I64(instructions.panel_rows), write_attend(module, instructions).ir]
    fields += I64(block_tokens(instructions)), I64(CELLS), write_attend_fully(module, instructions).ir
    for form in (each.on(instructions) for each in FORMATS):
        fields += map(I64, (form.ggml_type, form.block_columns, form.block_bytes, record_bytes(form)))
        fields += write_quantize(module, form).ir, write_multiply(module, instructions, form).ir
    routines = ir.Constant.literal_struct(fields)
    symbol = ir.GlobalVariable(module, routines.type, f"localgen_{instructions.name}")
    symbol.initializer, symbol.global_constant = routines, True
    return module


def compile_module(instructions: InstructionSet, triple: str) -> bytes:
    machine = binding.Target.from_triple(triple).create_target_machine(
        cpu="x86-64", features=instructions.features, opt=3, reloc="pic", codemodel="small"
    )
    module = binding.parse_assembly(str(write_module(instructions)))
    module.triple, module.data_layout = triple, str(machine.target_data)
    module.verify()
    tuning = binding.create_pipeline_tuning_options(speed_level=1)
    tuning.loop_unrolling = tuning.loop_vectorization = tuning.slp_vectorization = False  # All that is written out.
    passes = binding.create_pass_builder(machine, tuning)
    passes.getModulePassManager().run(module, passes)
    return bytes(machine.emit_object(module))


if __name__ == "__main__":
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    for each in INSTRUCTION_SETS:
        Path(sys.argv[1], f"{each.name}.o").write_bytes(compile_module(each, sys.argv[2]))
