// A number modulo 31: the sum of its 5-bit digits, since 32 is 1 there. Any multiple of 31 but 0 gives 31.
// Latency: none. Python twin: stuckat.spec.checker.stored_residue.
`default_nettype none

module stuckat_residue #(
    parameter integer BITS   = 16,  // of the number, up to 150
    parameter integer SIGNED = 1    // 1 if it is two's complement
) (
    input  wire [BITS-1:0] number,
    output wire [4:0]      residue
);
    localparam integer DIGITS = (BITS + 4) / 5;

    // The sign bit weighs -2**(BITS-1). What it weighs as a digit's bit is left out, and this is added.
    localparam [9:0] SIGN_WEIGHT = 10'd31 - (10'd1 << (BITS - 1) % 5);

    function [4:0] reduced(input [BITS-1:0] word);
        reg [5*DIGITS-1:0] digits;
        reg [9:0] digit_sum;
        reg [5:0] folded;
        integer n;
        begin
            digits           = 0;
            digits[BITS-1:0] = word;
            digits[BITS-1]   = SIGNED == 0 && word[BITS-1];
            digit_sum        = SIGN_WEIGHT & {10{SIGNED != 0 && word[BITS-1]}};
            for (n = 0; n < DIGITS; n = n + 1) digit_sum = digit_sum + {5'd0, digits[5*n +: 5]};
            folded  = {1'b0, digit_sum[4:0]} + {1'b0, digit_sum[9:5]};
            reduced = folded[4:0] + {4'd0, folded[5]};
        end
    endfunction

    assign residue = reduced(number);
endmodule

`default_nettype wire
