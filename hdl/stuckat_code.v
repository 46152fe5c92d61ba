// The code that guards one stored word: its check bits, and the data back from a word that may be faulty.
// A stored word is {check bits, data}. CODE is 0 for none, -1 for SECDED, or k > 0 to keep two more
// copies of the top k bits.
//
// SECDED is a Hamming code with an overall parity bit on top. Data bit i has the i-th column that is
// no power of two.
// Latency: none. Python twin: stuckat.redundancy.codes.
`default_nettype none

module stuckat_code #(
    parameter integer BITS        = 16,  // of the data
    parameter integer CODE        = -1,
    parameter integer STORED_BITS = 22   // of the whole word
) (
    input  wire [BITS-1:0]        plain,
    output wire [STORED_BITS-1:0] encoded,
    input  wire [STORED_BITS-1:0] word,
    output wire [BITS-1:0]        decoded,
    output wire                   corrected,
    output wire                   uncorrectable
);
    localparam HAMMING_BITS = $clog2(BITS + $clog2(BITS + 1) + 1);
    localparam CHECK_BITS   = CODE < 0 ? HAMMING_BITS + 1 : 2 * CODE;

    function integer column(input integer data_bit);
        integer n;
        begin
            column = data_bit + 1;
            for (n = 0; n < HAMMING_BITS; n = n + 1) if (column >= 1 << n) column = column + 1;
        end
    endfunction

    function [BITS-1:0] covered_by(input integer check_bit);
        integer n;
        for (n = 0; n < BITS; n = n + 1) covered_by[n] = (column(n) >> check_bit) % 2 == 1;
    endfunction

    genvar i;
    generate
        if (STORED_BITS != BITS + CHECK_BITS || CODE > BITS) begin : g_bad
            stuckat_error_STORED_BITS_does_not_suit_BITS_and_CODE refuse ();
        end else if (CODE == 0) begin : g_none
            assign encoded = plain;
            assign decoded = word;
            assign {uncorrectable, corrected} = 2'b00;
        end else if (CODE > 0) begin : g_triplicate
            wire [CODE-1:0] a, b, c;
            assign {c, b, a} = word[STORED_BITS-1:BITS-CODE];
            assign encoded = {{2{plain[BITS-1-:CODE]}}, plain};
            assign decoded[BITS-1-:CODE] = (a & b) | (a & c) | (b & c);
            if (CODE < BITS) begin : g_rest
                assign decoded[BITS-CODE-1:0] = word[BITS-CODE-1:0];
            end
            assign corrected     = a != b || a != c;
            assign uncorrectable = 1'b0;
        end else begin : g_secded
            localparam [31:0] LAST_COLUMN = BITS + HAMMING_BITS;
            wire [HAMMING_BITS-1:0] hamming, syndrome;
            wire odd = ^word;

            for (i = 0; i < HAMMING_BITS; i = i + 1) begin : g_check
                localparam [BITS-1:0] COVERED = covered_by(i);
                assign hamming[i]  = ^(plain & COVERED);
                assign syndrome[i] = ^(word[BITS-1:0] & COVERED) ^ word[BITS+i];
            end
            for (i = 0; i < BITS; i = i + 1) begin : g_data
                localparam [31:0] COLUMN = column(i);
                assign decoded[i] = word[i] ^ (odd && syndrome == COLUMN[HAMMING_BITS-1:0]);
            end

            assign encoded       = {^{hamming, plain}, hamming, plain};
            assign corrected     = odd && {1'b0, syndrome} < LAST_COLUMN[HAMMING_BITS:0] + 1'b1;
            assign uncorrectable = !corrected && syndrome != 0;
        end
    endgenerate
endmodule

`default_nettype wire
