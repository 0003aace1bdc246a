"""Weights the words of random documents by TF-IDF, then searches them and fits a classifier.

Swap the import for the one in its comment to run it with SciPy.
"""

import numpy as np
import spargel as sparse  # from scipy import sparse

DOCUMENTS, WORDS, TOPICS = 600, 2000, 4


def write(topic: int) -> str:
    """Half of a document's words are common ones, and half come from its topic."""
    numbers = random.zipf(1.3, random.integers(30, 90)) % WORDS
    return " ".join(f"w{n}" if random.random() < 0.5 else f"t{topic}w{n}" for n in numbers)


random = np.random.default_rng(0)
topics = np.arange(DOCUMENTS) % TOPICS
texts = [write(topic) for topic in topics.tolist()]

# Count the words of each document.
vocabulary: dict[str, int] = {}
indices, offsets = [], [0]
for text in texts:
    indices += [vocabulary.setdefault(word, len(vocabulary)) for word in text.split()]
    offsets.append(len(indices))
counts = sparse.csr_array((np.ones(len(indices), int), indices, offsets))
counts.sum_duplicates()
print("documents and words:", *counts.shape)
print("highest count:", counts.max())

# Keep the words that are neither rare nor nearly everywhere.
frequency = (counts > 0).sum(axis=0)
kept = (frequency >= 2) & (frequency <= 0.5 * DOCUMENTS)
words = np.array(list(vocabulary))[kept]
X = counts[:, kept].astype(float).log1p()

# Weight each column by its inverse document frequency, and give each row a length of 1.
X = X.multiply(np.log(DOCUMENTS / frequency[kept])).tocsr()
X = sparse.diags_array(1 / sparse.linalg.norm(X, axis=1)) @ X
print("entries:", X.nnz)
print("mean weight:", X.mean())

X.sort_indices()
for document in range(2):
    span = slice(X.indptr[document], X.indptr[document + 1])
    best = np.argsort(-X.data[span].round(9), kind="stable")[:3]
    print(f"keywords of document {document}:", *words[X.indices[span][best]])

# Find each document's nearest other one, by cosine similarity.
similarity = (X @ X.T).tocsr()
similarity.setdiag(0)
nearest = similarity.argmax(axis=1)
print("share whose nearest has their topic:", np.mean(topics[nearest] == topics))
print("mean similarity to the nearest:", similarity.max(axis=1).toarray().mean())
print("pairs above 0.3:", sparse.triu(similarity > 0.3, k=1).nnz)

# Fit ridge regression with an intercept to the first 400 documents, and try it on the others.
design = sparse.hstack([X, np.ones((DOCUMENTS, 1))], format="csr")
signs = np.where(topics == 0, 1.0, -1.0)
weights = sparse.linalg.lsqr(design[:400], signs[:400], damp=0.5, atol=1e-12, btol=1e-12)[0]
print("norm of the weights:", np.linalg.norm(weights))
print("share classified rightly:", np.mean(np.sign(design[400:] @ weights) == signs[400:]))
