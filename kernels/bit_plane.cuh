// Masks with 32 cells to a word, the leftmost in the lowest bit.
#pragma once
#include "target.cuh"

// Bit `place` of each of 32 bytes, as a word.
INLINE u32 pack_bits(const u8* bytes, int place) {
    u32 word = 0;
    UNROLL for (int first = 0; first < 32; first += 8) {
        u64 eight;
        copy_bytes(&eight, bytes + first, 8);
        // The product gathers the lowest bit of each byte in its top byte.
        word |= u32((eight >> place & 0x0101010101010101ull) * 0x0102040810204080ull >> 56) << first;
    }
    return word;
}

INLINE u32 low_bits(int count) { return ~0u >> (32 - count); }

struct BitPlane {
    u32* words;  // height x words_in_row()
    int width, height;

    INLINE int words_in_row() const { return (width + 31) / 32; }

    INLINE bool has(int column, int y) const {
        return u32(column) < u32(words_in_row()) && u32(y) < u32(height);
    }

    // The bits of a word that lie in the image.
    INLINE u32 inside(int column, int y) const {
        return has(column, y) ? low_bits(lesser(32, width - 32 * column)) : 0;
    }

    INLINE u32 word(int column, int y) const {
        return has(column, y) ? words[y * words_in_row() + column] : 0;
    }

    INLINE bool cell(int x, int y) const { return word(x >> 5, y) >> (x & 31) & 1; }

    // A word of the cells' neighbours at (dx, dy), each -1, 0 or 1.
    INLINE u32 shifted(int column, int y, int dx, int dy) const {
        const u32 own = word(column, y + dy);
        return dx == 0  ? own
               : dx > 0 ? own >> 1 | word(column + 1, y + dy) << 31
                        : own << 1 | word(column - 1, y + dy) >> 31;
    }

    INLINE void set(int column, int y, u32 bits) const {
        words[y * words_in_row() + column] = bits & inside(column, y);
    }

    // Sets a word from bit `place` of an image of bytes.
    INLINE void pack(int column, int y, const u8* cells, int place = 0) const {
        const u8* first = cells + y * width + 32 * column;
        if (32 * column + 32 <= width) return set(column, y, pack_bits(first, place));
        u32 bits = 0;
        for (int i = 0; i < width - 32 * column; ++i) bits |= u32(first[i] >> place & 1) << i;
        set(column, y, bits);
    }
};
