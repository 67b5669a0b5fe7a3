target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @store(ptr addrspace(1) %out) {
  store i64 81985529216486895, ptr addrspace(1) %out
  ret void
}
