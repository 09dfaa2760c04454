/* For assembly: NTTFORGE_CHIP_MULTIPLIER is the address of the chip's multiplier, or 0 if it has
 * none. It stays undefined if nothing tells which chip this is.
 *
 * Of the chip, gcc and clang define only the name that -mmcu gives them.
 */
#if defined(__MSP430C091__) || defined(__MSP430C092__) || defined(__MSP430C1111__) || defined(__MSP430C111__) || \
    defined(__MSP430C1121__) || defined(__MSP430C112__) || defined(__MSP430C1331__) || defined(__MSP430C1351__) || \
    defined(__MSP430C311S__) || defined(__MSP430C312__) || defined(__MSP430C313__) || defined(__MSP430C314__) || \
    defined(__MSP430C315__) || defined(__MSP430C323__) || defined(__MSP430C325__) || defined(__MSP430C412__) || \
    defined(__MSP430C413__) || defined(__MSP430E112__) || defined(__MSP430E313__) || defined(__MSP430E315__) || \
    defined(__MSP430E325__) || defined(__MSP430F1101A__) || defined(__MSP430F1101__) || defined(__MSP430F110__) || \
    defined(__MSP430F1111A__) || defined(__MSP430F1111__) || defined(__MSP430F1121A__) || defined(__MSP430F1121__) || \
    defined(__MSP430F1122__) || defined(__MSP430F112__) || defined(__MSP430F1132__) || defined(__MSP430F1222__) || \
    defined(__MSP430F122__) || defined(__MSP430F1232__) || defined(__MSP430F123__) || defined(__MSP430F133__) || \
    defined(__MSP430F135__) || defined(__MSP430F155__) || defined(__MSP430F156__) || defined(__MSP430F157__) || \
    defined(__MSP430F2001__) || defined(__MSP430F2002__) || defined(__MSP430F2003__) || defined(__MSP430F2011__) || \
    defined(__MSP430F2012__) || defined(__MSP430F2013__) || defined(__MSP430F2101__) || defined(__MSP430F2111__) || \
    defined(__MSP430F2112__) || defined(__MSP430F2121__) || defined(__MSP430F2122__) || defined(__MSP430F2131__) || \
    defined(__MSP430F2132__) || defined(__MSP430F2232__) || defined(__MSP430F2234__) || defined(__MSP430F2252__) || \
    defined(__MSP430F2254__) || defined(__MSP430F2272__) || defined(__MSP430F2274__) || defined(__MSP430F412__) || \
    defined(__MSP430F4132__) || defined(__MSP430F413__) || defined(__MSP430F4152__) || defined(__MSP430F415__) || \
    defined(__MSP430F417__) || defined(__MSP430F4250__) || defined(__MSP430F4260__) || defined(__MSP430F4270__) || \
    defined(__MSP430F4351__) || defined(__MSP430F435__) || defined(__MSP430F4361__) || defined(__MSP430F436__) || \
    defined(__MSP430F4371__) || defined(__MSP430F437__) || defined(__MSP430F438__) || defined(__MSP430F439__) || \
    defined(__MSP430F477__) || defined(__MSP430F478__) || defined(__MSP430F479__) || defined(__MSP430FG4250__) || \
    defined(__MSP430FG4260__) || defined(__MSP430FG4270__) || defined(__MSP430FG437__) || defined(__MSP430FG438__) || \
    defined(__MSP430FG439__) || defined(__MSP430FG477__) || defined(__MSP430FG478__) || defined(__MSP430FG479__) || \
    defined(__MSP430FR2000__) || defined(__MSP430FR2032__) || defined(__MSP430FR2033__) || \
    defined(__MSP430FR2100__) || defined(__MSP430FR2110__) || defined(__MSP430FR2111__) || \
    defined(__MSP430FR2310__) || defined(__MSP430FR2311__) || defined(__MSP430FR4131__) || \
    defined(__MSP430FR4132__) || defined(__MSP430FR4133__) || defined(__MSP430FW423__) || defined(__MSP430FW425__) || \
    defined(__MSP430FW427__) || defined(__MSP430FW428__) || defined(__MSP430FW429__) || defined(__MSP430G2001__) || \
    defined(__MSP430G2101__) || defined(__MSP430G2102__) || defined(__MSP430G2111__) || defined(__MSP430G2112__) || \
    defined(__MSP430G2113__) || defined(__MSP430G2121__) || defined(__MSP430G2131__) || defined(__MSP430G2132__) || \
    defined(__MSP430G2152__) || defined(__MSP430G2153__) || defined(__MSP430G2201__) || defined(__MSP430G2202__) || \
    defined(__MSP430G2203__) || defined(__MSP430G2210__) || defined(__MSP430G2211__) || defined(__MSP430G2212__) || \
    defined(__MSP430G2213__) || defined(__MSP430G2221__) || defined(__MSP430G2230__) || defined(__MSP430G2231__) || \
    defined(__MSP430G2232__) || defined(__MSP430G2233__) || defined(__MSP430G2252__) || defined(__MSP430G2253__) || \
    defined(__MSP430G2302__) || defined(__MSP430G2303__) || defined(__MSP430G2312__) || defined(__MSP430G2313__) || \
    defined(__MSP430G2332__) || defined(__MSP430G2333__) || defined(__MSP430G2352__) || defined(__MSP430G2353__) || \
    defined(__MSP430G2402__) || defined(__MSP430G2403__) || defined(__MSP430G2412__) || defined(__MSP430G2413__) || \
    defined(__MSP430G2432__) || defined(__MSP430G2433__) || defined(__MSP430G2444__) || defined(__MSP430G2452__) || \
    defined(__MSP430G2453__) || defined(__MSP430G2513__) || defined(__MSP430G2533__) || defined(__MSP430G2544__) || \
    defined(__MSP430G2553__) || defined(__MSP430G2744__) || defined(__MSP430G2755__) || defined(__MSP430G2855__) || \
    defined(__MSP430G2955__) || defined(__MSP430L092__) || defined(__MSP430P112__) || defined(__MSP430P313__) || \
    defined(__MSP430P315S__) || defined(__MSP430P315__) || defined(__MSP430P325__) || defined(__MSP430TCH5E__) || \
    defined(__RF430FRL152H_ROM__) || defined(__RF430FRL152H__) || defined(__RF430FRL153H_ROM__) || \
    defined(__RF430FRL153H__) || defined(__RF430FRL154H_ROM__) || defined(__RF430FRL154H__)
#define NTTFORGE_CHIP_MULTIPLIER 0
#elif defined(__MSP430AFE221__) || defined(__MSP430AFE222__) || defined(__MSP430AFE223__) || \
    defined(__MSP430AFE231__) || defined(__MSP430AFE232__) || defined(__MSP430AFE233__) || \
    defined(__MSP430AFE251__) || defined(__MSP430AFE252__) || defined(__MSP430AFE253__) || defined(__MSP430C336__) || \
    defined(__MSP430C337__) || defined(__MSP430CG4616__) || defined(__MSP430CG4617__) || defined(__MSP430CG4618__) || \
    defined(__MSP430CG4619__) || defined(__MSP430E337__) || defined(__MSP430F1471__) || defined(__MSP430F147__) || \
    defined(__MSP430F1481__) || defined(__MSP430F148__) || defined(__MSP430F1491__) || defined(__MSP430F149__) || \
    defined(__MSP430F1610__) || defined(__MSP430F1611__) || defined(__MSP430F1612__) || defined(__MSP430F167__) || \
    defined(__MSP430F168__) || defined(__MSP430F169__) || defined(__MSP430F2330__) || defined(__MSP430F233__) || \
    defined(__MSP430F2350__) || defined(__MSP430F235__) || defined(__MSP430F2370__) || defined(__MSP430F2410__) || \
    defined(__MSP430F2416__) || defined(__MSP430F2417__) || defined(__MSP430F2418__) || defined(__MSP430F2419__) || \
    defined(__MSP430F2471__) || defined(__MSP430F247__) || defined(__MSP430F2481__) || defined(__MSP430F248__) || \
    defined(__MSP430F2491__) || defined(__MSP430F249__) || defined(__MSP430F2616__) || defined(__MSP430F2617__) || \
    defined(__MSP430F2618__) || defined(__MSP430F2619__) || defined(__MSP430F423A__) || defined(__MSP430F423__) || \
    defined(__MSP430F425A__) || defined(__MSP430F425__) || defined(__MSP430F427A__) || defined(__MSP430F427__) || \
    defined(__MSP430F447__) || defined(__MSP430F4481__) || defined(__MSP430F448__) || defined(__MSP430F4491__) || \
    defined(__MSP430F449__) || defined(__MSP430F46161__) || defined(__MSP430F4616__) || defined(__MSP430F46171__) || \
    defined(__MSP430F4617__) || defined(__MSP430F46181__) || defined(__MSP430F4618__) || defined(__MSP430F46191__) || \
    defined(__MSP430F4619__) || defined(__MSP430F47126__) || defined(__MSP430F47127__) || defined(__MSP430F47163__) || \
    defined(__MSP430F47166__) || defined(__MSP430F47167__) || defined(__MSP430F47173__) || \
    defined(__MSP430F47176__) || defined(__MSP430F47177__) || defined(__MSP430F47183__) || \
    defined(__MSP430F47186__) || defined(__MSP430F47187__) || defined(__MSP430F47193__) || \
    defined(__MSP430F47196__) || defined(__MSP430F47197__) || defined(__MSP430F4783__) || defined(__MSP430F4784__) || \
    defined(__MSP430F4793__) || defined(__MSP430F4794__) || defined(__MSP430FE4232__) || defined(__MSP430FE423A__) || \
    defined(__MSP430FE423__) || defined(__MSP430FE4242__) || defined(__MSP430FE4252__) || defined(__MSP430FE425A__) || \
    defined(__MSP430FE425__) || defined(__MSP430FE4272__) || defined(__MSP430FE427A__) || defined(__MSP430FE427__) || \
    defined(__MSP430FG4616__) || defined(__MSP430FG4617__) || defined(__MSP430FG4618__) || \
    defined(__MSP430FG4619__) || defined(__MSP430I2020__) || defined(__MSP430I2021__) || defined(__MSP430I2030__) || \
    defined(__MSP430I2031__) || defined(__MSP430I2040__) || defined(__MSP430I2041__) || defined(__MSP430P337__) || \
    defined(__MSP430i2020__) || defined(__MSP430i2021__) || defined(__MSP430i2030__) || defined(__MSP430i2031__) || \
    defined(__MSP430i2040__) || defined(__MSP430i2041__)
#define NTTFORGE_CHIP_MULTIPLIER 0x130
#elif defined(__CC430F5123__) || defined(__CC430F5125__) || defined(__CC430F5133__) || defined(__CC430F5135__) || \
    defined(__CC430F5137__) || defined(__CC430F5143__) || defined(__CC430F5145__) || defined(__CC430F5147__) || \
    defined(__CC430F6125__) || defined(__CC430F6126__) || defined(__CC430F6127__) || defined(__CC430F6135__) || \
    defined(__CC430F6137__) || defined(__CC430F6143__) || defined(__CC430F6145__) || defined(__CC430F6147__) || \
    defined(__MSP430BT5190__) || defined(__MSP430F5131__) || defined(__MSP430F5132__) || defined(__MSP430F5151__) || \
    defined(__MSP430F5152__) || defined(__MSP430F5171__) || defined(__MSP430F5172__) || defined(__MSP430F5212__) || \
    defined(__MSP430F5213__) || defined(__MSP430F5214__) || defined(__MSP430F5217__) || defined(__MSP430F5218__) || \
    defined(__MSP430F5219__) || defined(__MSP430F5222__) || defined(__MSP430F5223__) || defined(__MSP430F5224__) || \
    defined(__MSP430F5227__) || defined(__MSP430F5228__) || defined(__MSP430F5229__) || defined(__MSP430F5232__) || \
    defined(__MSP430F5234__) || defined(__MSP430F5237__) || defined(__MSP430F5239__) || defined(__MSP430F5242__) || \
    defined(__MSP430F5244__) || defined(__MSP430F5247__) || defined(__MSP430F5249__) || defined(__MSP430F5252__) || \
    defined(__MSP430F5253__) || defined(__MSP430F5254__) || defined(__MSP430F5255__) || defined(__MSP430F5256__) || \
    defined(__MSP430F5257__) || defined(__MSP430F5258__) || defined(__MSP430F5259__) || defined(__MSP430F5304__) || \
    defined(__MSP430F5308__) || defined(__MSP430F5309__) || defined(__MSP430F5310__) || defined(__MSP430F5324__) || \
    defined(__MSP430F5325__) || defined(__MSP430F5326__) || defined(__MSP430F5327__) || defined(__MSP430F5328__) || \
    defined(__MSP430F5329__) || defined(__MSP430F5333__) || defined(__MSP430F5335__) || defined(__MSP430F5336__) || \
    defined(__MSP430F5338__) || defined(__MSP430F5340__) || defined(__MSP430F5341__) || defined(__MSP430F5342__) || \
    defined(__MSP430F5358__) || defined(__MSP430F5359__) || defined(__MSP430F5418A__) || defined(__MSP430F5418__) || \
    defined(__MSP430F5419A__) || defined(__MSP430F5419__) || defined(__MSP430F5435A__) || defined(__MSP430F5435__) || \
    defined(__MSP430F5436A__) || defined(__MSP430F5436__) || defined(__MSP430F5437A__) || defined(__MSP430F5437__) || \
    defined(__MSP430F5438A__) || defined(__MSP430F5438__) || defined(__MSP430F5500__) || defined(__MSP430F5501__) || \
    defined(__MSP430F5502__) || defined(__MSP430F5503__) || defined(__MSP430F5504__) || defined(__MSP430F5505__) || \
    defined(__MSP430F5506__) || defined(__MSP430F5507__) || defined(__MSP430F5508__) || defined(__MSP430F5509__) || \
    defined(__MSP430F5510__) || defined(__MSP430F5513__) || defined(__MSP430F5514__) || defined(__MSP430F5515__) || \
    defined(__MSP430F5517__) || defined(__MSP430F5519__) || defined(__MSP430F5521__) || defined(__MSP430F5522__) || \
    defined(__MSP430F5524__) || defined(__MSP430F5525__) || defined(__MSP430F5526__) || defined(__MSP430F5527__) || \
    defined(__MSP430F5528__) || defined(__MSP430F5529__) || defined(__MSP430F5630__) || defined(__MSP430F5631__) || \
    defined(__MSP430F5632__) || defined(__MSP430F5633__) || defined(__MSP430F5634__) || defined(__MSP430F5635__) || \
    defined(__MSP430F5636__) || defined(__MSP430F5637__) || defined(__MSP430F5638__) || defined(__MSP430F5658__) || \
    defined(__MSP430F5659__) || defined(__MSP430F6433__) || defined(__MSP430F6435__) || defined(__MSP430F6436__) || \
    defined(__MSP430F6438__) || defined(__MSP430F6458__) || defined(__MSP430F6459__) || defined(__MSP430F6630__) || \
    defined(__MSP430F6631__) || defined(__MSP430F6632__) || defined(__MSP430F6633__) || defined(__MSP430F6634__) || \
    defined(__MSP430F6635__) || defined(__MSP430F6636__) || defined(__MSP430F6637__) || defined(__MSP430F6638__) || \
    defined(__MSP430F6658__) || defined(__MSP430F6659__) || defined(__MSP430F6720A__) || defined(__MSP430F6720__) || \
    defined(__MSP430F6721A__) || defined(__MSP430F6721__) || defined(__MSP430F6723A__) || defined(__MSP430F6723__) || \
    defined(__MSP430F6724A__) || defined(__MSP430F6724__) || defined(__MSP430F6725A__) || defined(__MSP430F6725__) || \
    defined(__MSP430F6726A__) || defined(__MSP430F6726__) || defined(__MSP430F6730A__) || defined(__MSP430F6730__) || \
    defined(__MSP430F6731A__) || defined(__MSP430F6731__) || defined(__MSP430F6733A__) || defined(__MSP430F6733__) || \
    defined(__MSP430F6734A__) || defined(__MSP430F6734__) || defined(__MSP430F6735A__) || defined(__MSP430F6735__) || \
    defined(__MSP430F6736A__) || defined(__MSP430F6736__) || defined(__MSP430F67451A__) || \
    defined(__MSP430F67451__) || defined(__MSP430F6745A__) || defined(__MSP430F6745__) || \
    defined(__MSP430F67461A__) || defined(__MSP430F67461__) || defined(__MSP430F6746A__) || \
    defined(__MSP430F6746__) || defined(__MSP430F67471A__) || defined(__MSP430F67471__) || \
    defined(__MSP430F6747A__) || defined(__MSP430F6747__) || defined(__MSP430F67481A__) || \
    defined(__MSP430F67481__) || defined(__MSP430F6748A__) || defined(__MSP430F6748__) || \
    defined(__MSP430F67491A__) || defined(__MSP430F67491__) || defined(__MSP430F6749A__) || \
    defined(__MSP430F6749__) || defined(__MSP430F67621A__) || defined(__MSP430F67621__) || \
    defined(__MSP430F67641A__) || defined(__MSP430F67641__) || defined(__MSP430F67651A__) || \
    defined(__MSP430F67651__) || defined(__MSP430F6765A__) || defined(__MSP430F6765__) || \
    defined(__MSP430F67661A__) || defined(__MSP430F67661__) || defined(__MSP430F6766A__) || \
    defined(__MSP430F6766__) || defined(__MSP430F67671A__) || defined(__MSP430F67671__) || \
    defined(__MSP430F6767A__) || defined(__MSP430F6767__) || defined(__MSP430F67681A__) || \
    defined(__MSP430F67681__) || defined(__MSP430F6768A__) || defined(__MSP430F6768__) || \
    defined(__MSP430F67691A__) || defined(__MSP430F67691__) || defined(__MSP430F6769A__) || \
    defined(__MSP430F6769__) || defined(__MSP430F67751A__) || defined(__MSP430F67751__) || \
    defined(__MSP430F6775A__) || defined(__MSP430F6775__) || defined(__MSP430F67761A__) || \
    defined(__MSP430F67761__) || defined(__MSP430F6776A__) || defined(__MSP430F6776__) || \
    defined(__MSP430F67771A__) || defined(__MSP430F67771__) || defined(__MSP430F6777A__) || \
    defined(__MSP430F6777__) || defined(__MSP430F67781A__) || defined(__MSP430F67781__) || \
    defined(__MSP430F6778A__) || defined(__MSP430F6778__) || defined(__MSP430F67791A__) || \
    defined(__MSP430F67791__) || defined(__MSP430F6779A__) || defined(__MSP430F6779__) || defined(__MSP430FG6425__) || \
    defined(__MSP430FG6426__) || defined(__MSP430FG6625__) || defined(__MSP430FG6626__) || \
    defined(__MSP430FR2153__) || defined(__MSP430FR2155__) || defined(__MSP430FR2353__) || \
    defined(__MSP430FR2355__) || defined(__MSP430FR2422__) || defined(__MSP430FR2433__) || \
    defined(__MSP430FR2512__) || defined(__MSP430FR2522__) || defined(__MSP430FR2532__) || \
    defined(__MSP430FR2533__) || defined(__MSP430FR2632__) || defined(__MSP430FR2633__) || \
    defined(__MSP430FR5041__) || defined(__MSP430FR50431__) || defined(__MSP430FR5043__) || \
    defined(__MSP430FR5720__) || defined(__MSP430FR5721__) || defined(__MSP430FR5722__) || \
    defined(__MSP430FR5723__) || defined(__MSP430FR5724__) || defined(__MSP430FR5725__) || \
    defined(__MSP430FR5726__) || defined(__MSP430FR5727__) || defined(__MSP430FR5728__) || \
    defined(__MSP430FR5729__) || defined(__MSP430FR5730__) || defined(__MSP430FR5731__) || \
    defined(__MSP430FR5732__) || defined(__MSP430FR5733__) || defined(__MSP430FR5734__) || \
    defined(__MSP430FR5735__) || defined(__MSP430FR5736__) || defined(__MSP430FR5737__) || \
    defined(__MSP430FR5738__) || defined(__MSP430FR5739__) || defined(__MSP430FR58471__) || \
    defined(__MSP430FR5847__) || defined(__MSP430FR5848__) || defined(__MSP430FR5849__) || \
    defined(__MSP430FR5857__) || defined(__MSP430FR5858__) || defined(__MSP430FR5859__) || \
    defined(__MSP430FR58671__) || defined(__MSP430FR5867__) || defined(__MSP430FR5868__) || \
    defined(__MSP430FR5869__) || defined(__MSP430FR5870__) || defined(__MSP430FR58721__) || \
    defined(__MSP430FR5872__) || defined(__MSP430FR5887__) || defined(__MSP430FR5888__) || \
    defined(__MSP430FR58891__) || defined(__MSP430FR5889__) || defined(__MSP430FR59221__) || \
    defined(__MSP430FR5922__) || defined(__MSP430FR59471__) || defined(__MSP430FR5947__) || \
    defined(__MSP430FR5948__) || defined(__MSP430FR5949__) || defined(__MSP430FR5957__) || \
    defined(__MSP430FR5958__) || defined(__MSP430FR5959__) || defined(__MSP430FR5962__) || \
    defined(__MSP430FR5964__) || defined(__MSP430FR5967__) || defined(__MSP430FR5968__) || \
    defined(__MSP430FR59691__) || defined(__MSP430FR5969__) || defined(__MSP430FR5970__) || \
    defined(__MSP430FR59721__) || defined(__MSP430FR5972__) || defined(__MSP430FR5986__) || \
    defined(__MSP430FR5987__) || defined(__MSP430FR5988__) || defined(__MSP430FR59891__) || \
    defined(__MSP430FR5989__) || defined(__MSP430FR5992__) || defined(__MSP430FR59941__) || \
    defined(__MSP430FR5994__) || defined(__MSP430FR6035__) || defined(__MSP430FR60371__) || \
    defined(__MSP430FR6037__) || defined(__MSP430FR6041__) || defined(__MSP430FR60431__) || \
    defined(__MSP430FR6043__) || defined(__MSP430FR6045__) || defined(__MSP430FR60471__) || \
    defined(__MSP430FR6047__) || defined(__MSP430FR6820__) || defined(__MSP430FR68221__) || \
    defined(__MSP430FR6822__) || defined(__MSP430FR6870__) || defined(__MSP430FR68721__) || \
    defined(__MSP430FR6872__) || defined(__MSP430FR6877__) || defined(__MSP430FR68791__) || \
    defined(__MSP430FR6879__) || defined(__MSP430FR6887__) || defined(__MSP430FR6888__) || \
    defined(__MSP430FR68891__) || defined(__MSP430FR6889__) || defined(__MSP430FR6920__) || \
    defined(__MSP430FR69221__) || defined(__MSP430FR6922__) || defined(__MSP430FR69271__) || \
    defined(__MSP430FR6927__) || defined(__MSP430FR6928__) || defined(__MSP430FR6970__) || \
    defined(__MSP430FR69721__) || defined(__MSP430FR6972__) || defined(__MSP430FR6977__) || \
    defined(__MSP430FR69791__) || defined(__MSP430FR6979__) || defined(__MSP430FR6987__) || \
    defined(__MSP430FR6988__) || defined(__MSP430FR69891__) || defined(__MSP430FR6989__) || \
    defined(__MSP430SL5438A__) || defined(__RF430F5144__) || defined(__RF430F5155__) || defined(__RF430F5175__)
#define NTTFORGE_CHIP_MULTIPLIER 0x4c0
#else

/* For any other name, ask the device headers of TI. Their msp430.h is an error if it knows no such
 * chip, unless it can fall back on the generic header. Only its macros are wanted. */
#if defined(__has_include) && !defined(__MSP430XGENERIC__)
#if __has_include(<msp430.h>) && __has_include(<msp430xgeneric.h>) && __has_include(<msp430f5xx_6xxgeneric.h>)
#define __MSP430XGENERIC__
    .if 0
#include <msp430.h>
    .endif
#undef __MSP430XGENERIC__
#endif
#endif

#if defined(__MSP430_BASEADDRESS_MPY32__)
#define NTTFORGE_CHIP_MULTIPLIER __MSP430_BASEADDRESS_MPY32__
#elif defined(__MSP430_HAS_MPY32__) && defined(__MSP430_HAS_MSP430XV2_CPU__)
#define NTTFORGE_CHIP_MULTIPLIER 0x4c0
#elif defined(__MSP430_HAS_MPY__) || defined(__MSP430_HAS_MPY32__)
#define NTTFORGE_CHIP_MULTIPLIER 0x130
#elif defined(__msp430XGENERIC) || defined(__msp430F5XX_F6XXGENERIC) || defined(__msp430FR2XX_FR4XXGENERIC) || \
    defined(__msp430FR57XXGENERIC) || defined(__msp430FR5XX_FR6XXGENERIC) || defined(__MSP430I2XXGENERIC)
/* The header of a whole family is silent about the multiplier. */
#elif defined(__MSP430_HEADER_VERSION__)
#define NTTFORGE_CHIP_MULTIPLIER 0
#endif
#endif
