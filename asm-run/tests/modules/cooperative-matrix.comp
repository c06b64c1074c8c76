#version 460
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_shader_subgroup_basic : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
// Squares a matrix of twos. The defaults suit lavapipe.
layout(local_size_x = 64) in;
layout(constant_id = 0) const int SIZE = 8;
layout(binding = 0) buffer D { float d[]; };
void main() {
    coopmat<float16_t, gl_ScopeSubgroup, SIZE, SIZE, gl_MatrixUseA> a = coopmat<float16_t, gl_ScopeSubgroup, SIZE, SIZE, gl_MatrixUseA>(2.0);
    coopmat<float16_t, gl_ScopeSubgroup, SIZE, SIZE, gl_MatrixUseB> b = coopmat<float16_t, gl_ScopeSubgroup, SIZE, SIZE, gl_MatrixUseB>(2.0);
    coopmat<float, gl_ScopeSubgroup, SIZE, SIZE, gl_MatrixUseAccumulator> c = coopmat<float, gl_ScopeSubgroup, SIZE, SIZE, gl_MatrixUseAccumulator>(0.0);
    c = coopMatMulAdd(a, b, c);
    if (gl_SubgroupID == 0) coopMatStore(c, d, 0, SIZE, gl_CooperativeMatrixLayoutRowMajor);
}
