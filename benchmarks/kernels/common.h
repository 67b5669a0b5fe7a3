// What the kernels share. They use no device library.

#define LOCAL_ID ((int)__builtin_amdgcn_workitem_id_x())
#define GLOBAL_ID ((int)(__builtin_amdgcn_workgroup_id_x() * 256 + LOCAL_ID))
#define BARRIER() __builtin_amdgcn_s_barrier()
#define UNROLLED(i, count) _Pragma("unroll") for (int i = 0; i < (count); i++)
#define AT_MOST_VGPRS(count) __attribute__((amdgpu_num_vgpr(count)))
#define AT_MOST_SGPRS(count) __attribute__((amdgpu_num_sgpr(count)))

typedef float float32 __attribute__((ext_vector_type(32)));
