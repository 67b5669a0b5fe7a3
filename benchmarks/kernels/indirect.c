// In C, since OpenCL C has no function pointers.

#include "common.h"

// Each lane may call another function, so LLVM wraps the call in a loop over the targets.
__attribute__((amdgpu_kernel)) void call_by_lane(float *data, float (**targets)(float)) {
  float kept[40];
  UNROLLED(i, 40) kept[i] = data[i * 256 + LOCAL_ID];
  float sum = targets[GLOBAL_ID](kept[0]);
  UNROLLED(i, 40) sum = sum * kept[i] + 1;
  data[GLOBAL_ID] = sum;
}
