/* Feeds a streaming filter one impulse and then silence. The state makes it echo for 3 frames. */
#include "stream.h"

#include <stdio.h>

static _Alignas(64) unsigned char state[STREAM_STATE_BYTES];
static _Alignas(64) unsigned char workspace[STREAM_WORKSPACE_BYTES];

int main(void) {
  stream_reset(state);
  for (int call = 0; call < 6; ++call) {
    const float frame[STREAM_INPUT_0_ELEMENTS] = {call == 0 ? 1.0F : 0.0F};
    float y[STREAM_OUTPUT_0_ELEMENTS];
    const void* inputs[] = {frame};
    void* outputs[] = {y};
    const int status = stream_call(NULL, state, inputs, outputs, workspace);
    if (status != 0) {
      fprintf(stderr, "the model failed with status %d\n", status);
      return 1;
    }
    printf("%d:", call);
    for (int i = 0; i < STREAM_OUTPUT_0_ELEMENTS; ++i) {
      printf(" %7.4f", y[i]);
    }
    printf("\n");
  }
  return 0;
}
