// Writes llama.cpp's logits after each of some tokens to standard output, as raw float32.
// Usage: logits MODEL.gguf THREADS TOKEN...
#include <stdio.h>
#include <stdlib.h>

#include "llama.h"

int main(int argc, char **argv) {
    const int count = argc - 3;
    if (count < 1) return 2;
    llama_backend_init();
    struct llama_model *model = llama_model_load_from_file(argv[1], llama_model_default_params());
    if (!model) return 1;
    struct llama_context_params settings = llama_context_default_params();
    settings.n_ctx = settings.n_batch = count;
    settings.n_threads = settings.n_threads_batch = atoi(argv[2]);
    struct llama_context *context = llama_init_from_model(model, settings);
    if (!context) return 1;

    struct llama_batch batch = llama_batch_init(count, 0, 1);
    batch.n_tokens = count;
    for (int i = 0; i < count; i++) {
        batch.token[i] = atoi(argv[3 + i]);
        batch.pos[i] = i;
        batch.n_seq_id[i] = 1;
        batch.seq_id[i][0] = 0;
        batch.logits[i] = 1;
    }
    if (llama_decode(context, batch) != 0) return 1;
    const size_t vocabulary = llama_vocab_n_tokens(llama_model_get_vocab(model));
    for (int i = 0; i < count; i++) {
        if (fwrite(llama_get_logits_ith(context, i), sizeof(float), vocabulary, stdout) != vocabulary) return 1;
    }
    return 0;
}
