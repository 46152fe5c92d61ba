// The code that guards stored words: one word's check bits, and the values back from a row of words that
// may be faulty. A stored word is {check bits, data}. CODE is 0 for none, -1 for SECDED, or k > 0 to keep
// two more copies of the top k bits.
//
// SECDED is a Hamming code with an overall parity bit on top. Data bit i has the i-th column that is
// no power of two.
// A row is decoded by one function. With an assignment per lane, Icarus would pass the whole row on
// once for each of them.
// Latency: none to encode. To decode, 1 cycle after `valid` with STAGED, which a code needs; else none.
// Python twin: stuckat.spec.redundancy.codes.
`default_nettype none

module stuckat_code #(
    parameter integer BITS        = 16,           // of the data; up to 57 with SECDED
    parameter integer CODE        = -1,           // 0 none, -1 SECDED, or the top bits to triplicate
    parameter integer ENCODING    = 0,            // 0 signed, 1 unsigned, 2 bipolar (a bit for -1 or +1), 3 always zero
    parameter integer STAGED      = 1,            // 1 for a register before the decoder
    parameter integer STORED_BITS = 22,           // of the whole word
    parameter integer LANES       = 1,            // words in a row
    parameter integer WORD_BITS   = STORED_BITS,  // of a lane of `words`; bits past STORED_BITS are ignored
    parameter integer RAW_BITS    = BITS          // of a lane of `decoded`, a signed raw integer
) (
    input  wire                        clk,
    input  wire                        valid,
    input  wire [BITS-1:0]             plain,
    output wire [STORED_BITS-1:0]      encoded,
    input  wire [LANES*WORD_BITS-1:0]  words,
    output wire [LANES*RAW_BITS-1:0]   decoded,
    output wire                        corrected,     // in any lane
    output wire                        uncorrectable
);
    localparam SIGNED = 0, BIPOLAR = 2, ALWAYS_ZERO = 3;
    localparam HAMMING_BITS = $clog2(BITS + $clog2(BITS + 1) + 1);
    localparam CHECK_BITS   = CODE < 0 ? HAMMING_BITS + 1 : 2 * CODE;
    localparam TOP          = CODE > 0 ? CODE : 1;
    localparam SECOND       = CODE > 0 ? BITS + CODE - 1 : 0;  // the highest bit of the top bits' second copy
    localparam [RAW_BITS-1:0] ZERO = 0, ONE = 1;
    localparam [63:0] NAMES_A_BIT = ~(~64'd1 << (BITS + HAMMING_BITS));  // by syndrome; 0 is the parity bit

    function integer column(input integer data_bit);
        integer n;
        begin
            column = data_bit + 1;
            for (n = 0; n < HAMMING_BITS; n = n + 1) if (column >= 1 << n) column = column + 1;
        end
    endfunction

    // The bits of a word that a Hamming check covers: some of the data, and its own check bit.
    function [STORED_BITS-1:0] covered_by(input integer check);
        integer n;
        for (n = 0; n < STORED_BITS; n = n + 1)
            if (n < BITS) covered_by[n] = (column(n) >> check) % 2 == 1;
            else covered_by[n] = check < HAMMING_BITS && n == BITS + check;
    endfunction

    localparam [STORED_BITS-1:0] COVERED_0 = covered_by(0), COVERED_1 = covered_by(1), COVERED_2 = covered_by(2),
                                 COVERED_3 = covered_by(3), COVERED_4 = covered_by(4), COVERED_5 = covered_by(5);

    function [5:0] syndrome_of(input [STORED_BITS-1:0] word);
        syndrome_of = {^(word & COVERED_5), ^(word & COVERED_4), ^(word & COVERED_3),
                       ^(word & COVERED_2), ^(word & COVERED_1), ^(word & COVERED_0)};
    endfunction

    // The bit that every failed check covers, and no other check does.
    function [STORED_BITS-1:0] culprit(input [5:0] failed);
        culprit = (failed[5] ? COVERED_5 : ~COVERED_5) & (failed[4] ? COVERED_4 : ~COVERED_4)
                & (failed[3] ? COVERED_3 : ~COVERED_3) & (failed[2] ? COVERED_2 : ~COVERED_2)
                & (failed[1] ? COVERED_1 : ~COVERED_1) & (failed[0] ? COVERED_0 : ~COVERED_0);
    endfunction

    // Per lane: {odd, syndrome}.
    function [7*LANES-1:0] checks_of(input [LANES*WORD_BITS-1:0] all);
        integer i;
        for (i = 0; i < LANES; i = i + 1)
            checks_of[7*i +: 7] = {^all[i*WORD_BITS +: STORED_BITS], syndrome_of(all[i*WORD_BITS +: STORED_BITS])};
    endfunction

    // From {checks, words} to {uncorrectable, corrected, decoded}.
    function [LANES*RAW_BITS+1:0] decode(input [LANES*(7+WORD_BITS)-1:0] all);
        reg [STORED_BITS-1:0] word;
        reg [TOP-1:0] first, second, third;
        reg [5:0] syndrome;
        reg [1:0] found;  // {uncorrectable, corrected}, in the lanes so far
        reg odd, one_bad_bit;
        integer i;
        begin
            found = 2'b00;
            for (i = 0; i < LANES; i = i + 1) begin
                word = all[i*WORD_BITS +: STORED_BITS];
                if (CODE > 0) begin
                    first  = word[BITS-1-:TOP];
                    second = word[SECOND-:TOP];
                    third  = word[STORED_BITS-1-:TOP];
                    word[BITS-1-:TOP] = (first & second) | (first & third) | (second & third);
                    found[0] = found[0] || first != second || first != third;
                end else if (CODE < 0) begin
                    {odd, syndrome} = all[LANES*WORD_BITS + 7*i +: 7];
                    if (odd) begin
                        one_bad_bit = NAMES_A_BIT[syndrome];
                        found       = found | {!one_bad_bit, one_bad_bit};
                        word        = word ^ culprit(syndrome);
                    end else if (syndrome != 0) found[1] = 1'b1;
                end
                if (ENCODING == ALWAYS_ZERO) decode[i*RAW_BITS +: RAW_BITS] = ZERO;
                else if (ENCODING == BIPOLAR) decode[i*RAW_BITS +: RAW_BITS] = word[0] ? ONE : ~ZERO;
                else decode[i*RAW_BITS +: RAW_BITS]
                    = {{(RAW_BITS - BITS){ENCODING == SIGNED && word[BITS-1]}}, word[BITS-1:0]};
            end
            decode[LANES*RAW_BITS +: 2] = found;
        end
    endfunction

    reg [LANES*(7+WORD_BITS)-1:0] checked;
    assign {uncorrectable, corrected, decoded} = decode(checked);

    generate
        if (STAGED != 0) begin : g_staged
            always @(posedge clk) if (valid) checked <= {CODE < 0 ? checks_of(words) : {(7 * LANES){1'b0}}, words};
        end else begin : g_direct
            always @* checked = {{(7 * LANES){1'b0}}, words};
            wire unused = &{1'b0, clk, valid};
        end
    endgenerate

    generate
        if (STORED_BITS != BITS + CHECK_BITS || CODE > BITS || (CODE < 0 && HAMMING_BITS > 6)
            || (CODE != 0 && STAGED == 0)) begin : g_bad
            stuckat_error_STORED_BITS_does_not_suit_BITS_and_CODE refuse ();
        end else if (CODE == 0) begin : g_none
            assign encoded = plain;
        end else if (CODE > 0) begin : g_triplicate
            assign encoded = {{2{plain[BITS-1-:CODE]}}, plain};
        end else begin : g_secded
            wire [5:0] hamming = syndrome_of({{CHECK_BITS{1'b0}}, plain});
            assign encoded = {^{hamming, plain}, hamming[HAMMING_BITS-1:0], plain};
        end
    endgenerate
endmodule

`default_nettype wire
